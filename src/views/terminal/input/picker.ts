import { clip, span } from "../text/line.ts";
import { type Close, type Dialog, type Entry, listLines, moved } from "./dialog.ts";
import { Editor } from "./editor.ts";

export interface Pickable extends Entry {
  value: string;
}

/** A list that narrows as the user types. With `onSlash`, a slash typed first leaves it for a command. */
export function picker(
  title: string,
  entries: Pickable[],
  close: Close<string>,
  onSlash?: (text: string) => void,
): Dialog {
  const editor = new Editor();
  const searchable = entries.map((entry) => ({ entry, text: `${entry.label} ${entry.summary ?? ""}`.toLowerCase() }));
  const reading = { subject: editor, lines: ({ width }: { width: number }) => [clip([span(title, "bold")], width)] };
  let found = entries;
  let selected = 0;
  return {
    panel: (width, rows) => ({
      reading,
      options: found.length > 0 ? listLines(found, selected, width, rows) : [[span("  Nothing matches.", "dim")]],
      field: { editor, mark: "? ", placeholder: "Type to narrow · Enter picks · Esc closes" },
    }),
    handle(key) {
      const next = moved(selected, found.length, key.name === "ctrl+r" ? { ...key, name: "down" } : key);
      if (next !== null) selected = next;
      else if (key.name === "enter") close(found[selected]?.value ?? null);
      else if (onSlash && editor.text === "" && key.text.startsWith("/")) {
        close(null);
        onSlash(key.text);
      } else if (editor.handle(key)) {
        const words = editor.text.toLowerCase().split(/\s+/);
        found = searchable.filter(({ text }) => words.every((word) => text.includes(word))).map(({ entry }) => entry);
        selected = 0;
      } else return false;
      return true;
    },
  };
}
