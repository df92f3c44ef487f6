import type { Key } from "../device/keyboard.ts";
import { clip, type Layout, type Line, lineWidth, padded, restyled, span } from "../text/line.ts";
import type { Editor } from "./editor.ts";

export interface Field {
  editor: Editor;
  mark?: string;
  placeholder?: string;
  secret?: boolean;
}

/** What the user must be able to read in full before answering. It never changes for one `subject`. */
export interface Reading {
  subject: unknown;
  lines(layout: Layout): Line[];
}

/** What a screen shows where the user types, from the top down. */
export interface Panel {
  reading?: Reading;
  options: Line[];
  field: Field | null;
}

/** A dialog takes the composer's place until it closes. */
export interface Dialog {
  /** The options must fit in `rows`. */
  panel(width: number, rows: number): Panel;
  /** Returns whether the key meant something here. Esc and Ctrl+C close every dialog. */
  handle(key: Key): boolean;
  closed?(): void;
}

export type Close<Answer> = (answer: Answer | null) => void;

/** The open dialogs. The latest has the keys. */
export class Dialogs {
  readonly #open: { dialog: Dialog; close: Close<never> }[] = [];
  readonly #onChange: () => void;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  get top(): Dialog | undefined {
    return this.#open.at(-1)?.dialog;
  }

  /** Resolves with `null` when it is dismissed, or the signal aborts. */
  open<Answer>(make: (close: Close<Answer>) => Dialog, signal?: AbortSignal): Promise<Answer | null> {
    return new Promise((resolve) => {
      const close: Close<Answer> = (answer) => {
        if (!this.#open.includes(entry)) return;
        this.#open.splice(this.#open.indexOf(entry), 1);
        entry.dialog.closed?.();
        this.#onChange();
        resolve(answer);
      };
      const entry = { dialog: make(close), close };
      this.#open.push(entry);
      signal?.addEventListener("abort", () => close(null));
      this.#onChange();
    });
  }

  dismiss(): void {
    this.#open.at(-1)?.close(null);
  }
}

export interface Entry {
  /** Stands before the label, in its own styles. All in a list are as wide. */
  badge?: Line;
  label: string;
  summary?: string;
}

/** As much of a list as fits, around its selected entry. */
export function listLines(entries: Entry[], selected: number, width: number, rows: number): Line[] {
  const room = entries.length > rows ? Math.max(1, rows - 1) : rows;
  const first = Math.max(0, Math.min(selected - Math.floor(room / 2), entries.length - room));
  const shown = entries.slice(first, first + room).map(({ badge = [], label, summary = "" }) => ({
    badge,
    label: [span(label.slice(0, 300))],
    summary: summary === "" ? [] : [span(summary.slice(0, 300), "dim")],
  }));
  const column = Math.min(width * 0.6, Math.max(...shown.map(({ label }) => lineWidth(label))));
  const lines = shown.map(({ badge, label, summary }, at) => {
    const marked =
      first + at === selected
        ? [span("› ", "accent", "bold"), ...badge, ...restyled(label, "accent", "bold")]
        : [span("  "), ...badge, ...label];
    return clip(
      summary.length > 0
        ? [...padded(marked, lineWidth(badge) + Math.floor(column) + 2), span("  "), ...summary]
        : marked,
      width,
    );
  });
  const rest = entries.length - shown.length;
  return rest > 0 ? [...lines, [span(`  … ${rest} more`, "dim")]] : lines;
}

/** Where Up or Down moves a selection to, or `null` for another key. */
export function moved(selected: number, count: number, { name }: Key): number | null {
  if (count === 0) return null;
  if (name === "down" || name === "ctrl+n" || name === "tab") return (selected + 1) % count;
  if (name === "up" || name === "ctrl+p" || name === "shift+tab") return (Math.max(0, selected) + count - 1) % count;
  return null;
}

/** A row of keys, each with what it does. */
export function keyHints(hints: [key: string, meaning: string][], width: number): Line[] {
  const lines: Line[] = [];
  for (const [key, meaning] of hints) {
    const hint = [span(key, "accent", "bold"), span(` ${meaning}`)];
    const longer = [...(lines.at(-1) ?? []), span("  "), ...hint];
    if (lines.length > 0 && lineWidth(longer) <= width) lines[lines.length - 1] = longer;
    else lines.push(clip(hint, width));
  }
  return lines;
}
