import type { Link } from "../../../protocol/link.ts";
import type { QueuedPrompt } from "../../../protocol/state.ts";
import { queuedLine } from "../draw/status.ts";
import { plainText } from "../text/line.ts";
import { type Close, type Dialog, keyHints, listLines } from "./dialog.ts";

export interface QueueChoice {
  verb: "edit" | "drop" | "steer";
  prompt: QueuedPrompt;
}

const VERBS: Record<string, QueueChoice["verb"]> = { enter: "edit", e: "edit", d: "drop", delete: "drop", s: "steer" };

/** Picks a queued prompt, and what to do with it. Any other key closes it, and goes on to the composer. */
export function queueDialog(link: Link, close: Close<QueueChoice>): Dialog {
  // By id, since the queue moves on while the user looks at it.
  let selected = link.state.queue.prompts.at(-1)?.id;
  const position = (): number => link.state.queue.prompts.findIndex(({ id }) => id === selected);
  const stop = link.subscribe(() => {
    if (position() < 0) close(null);
  });
  return {
    panel(width, rows) {
      const entries = link.state.queue.prompts.map((prompt) => ({ label: plainText(queuedLine(prompt)) }));
      const hints: [string, string][] = [
        ["e", "edit"],
        ["d", "drop"],
        ["s", "send in at the next step"],
        ["Esc", "back"],
      ];
      return { options: [...listLines(entries, position(), width, rows - 1), ...keyHints(hints, width)], field: null };
    },
    handle({ name, text }) {
      const prompt = link.state.queue.prompts[position() + (name === "up" ? -1 : name === "down" ? 1 : 0)];
      const pressed = name === "text" ? text : name;
      const verb = Object.hasOwn(VERBS, pressed) ? VERBS[pressed] : undefined;
      if (prompt && verb) close({ verb, prompt });
      else if (prompt && (name === "up" || name === "down")) selected = prompt.id;
      else {
        close(null);
        return false;
      }
      return true;
    },
    closed: stop,
  };
}
