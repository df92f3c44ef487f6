import { branchedName, lineageNote, type Nested } from "../../../protocol/families.ts";
import { aboutLive, LIVE_STATES, type LiveConversation } from "../../../protocol/overview.ts";
import { type Close, type Dialog, listLines, moved } from "../input/dialog.ts";
import { Editor } from "../input/editor.ts";
import { clip, type Line, padded, span } from "../text/line.ts";
import type { Style } from "../text/palette.ts";
import type { Lookout } from "./lookout.ts";

const STYLES: Record<LiveConversation["state"], Style> = {
  approval: "warning",
  failed: "bad",
  stopped: "warning",
  finished: "good",
  silent: "warning",
  working: "accent",
  idle: "dim",
};

/** The live conversations, as they change. It closes with the one to go to. A slash typed first leaves it for a command. */
export function overviewDialog(
  lookout: Lookout,
  here: string,
  close: Close<string>,
  onSlash: (text: string) => void,
): Dialog {
  const editor = new Editor();
  const reading = {
    subject: editor,
    lines: ({ width }: { width: number }) => [clip([span("Live conversations", "bold")], width)],
  };
  const about = (one: Nested<LiveConversation>): string =>
    [lineageNote(one), aboutLive(one, here)].filter(Boolean).join(" · ");
  /** A name, not a place, so that Enter goes where the mark was when rows move. */
  let chosen: string | undefined;
  const look = (): { found: Nested<LiveConversation>[]; selected: number } => {
    const words = editor.text.toLowerCase().split(/\s+/);
    const found = lookout.live.filter((one) => {
      const text = `${one.id} ${LIVE_STATES[one.state]} ${about(one)}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    if (!found.some(({ id }) => id === chosen)) {
      const waiting = lookout.waiting(here);
      chosen = (found.find(({ id }) => waiting.includes(id)) ?? found.find(({ id }) => id !== here) ?? found[0])?.id;
    }
    return { found, selected: found.findIndex(({ id }) => id === chosen) };
  };
  return {
    panel(width, rows) {
      const { found, selected } = look();
      const column = Math.max(...found.map(({ state }) => LIVE_STATES[state].length));
      const stateOf = ({ state }: LiveConversation): Line =>
        padded([span(LIVE_STATES[state], STYLES[state])], column + 2);
      const entries = found.map((one) => ({ label: branchedName(one), badge: stateOf(one), summary: about(one) }));
      return {
        reading,
        options: found.length > 0 ? listLines(entries, selected, width, rows) : [[span("  Nothing matches.", "dim")]],
        field: { editor, mark: "? ", placeholder: "Type to narrow · Enter goes there · Esc closes" },
      };
    },
    handle(key) {
      const marked = chosen;
      const { found, selected } = look();
      const next = moved(selected, found.length, key);
      if (next !== null) chosen = found[next]?.id;
      else if (key.name === "enter") {
        // The marked conversation may have ended since the last frame.
        if (marked === undefined || marked === chosen) close(chosen ?? null);
      } else if (key.name === "f4") close(null);
      else if (editor.text === "" && key.text.startsWith("/")) {
        close(null);
        onSlash(key.text);
      } else if (editor.handle(key)) chosen = undefined;
      else return false;
      return true;
    },
  };
}
