import type { Link } from "./link.ts";
import { type Message, typedText } from "./message.ts";
import { type NamedFile, shellCommandOf } from "./outcome.ts";

export type PreviewedFile = NamedFile & { leftOut: boolean };

/** Only the start of a prompt is searched for names, so that what a view shows for it is all that is attached. */
export const SEARCHED_LENGTH = 100_000;
const PAUSE_MS = 120;

/** What follows the `@` of the word that a text ends in, if that word is a file's name being written. */
export function mentionAtEnd(text: string): string | undefined {
  return /(?:^|[\s([])@("[^"\n]*|(?:\\.|[^ \t\n\\"])*)$/.exec(text.slice(-1000))?.[1];
}

export function shortSize(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  return bytes < 999_500 ? `${Math.round(bytes / 1000)} KB` : `${(bytes / 1_000_000).toFixed(1)} MB`;
}

/** A sent prompt in two parts: what was typed, and the text of the files that it named, with their names. */
export function promptParts(message: Message): { typed: string; attached: string; names: string[] } {
  const typed = typedText(message);
  const from = message.metadata?.segue?.mentioned?.from ?? 0;
  const attached = message.content.slice(from, from + message.content.length - typed.length).trim();
  const names: string[] = [];
  let fence: string | null = null;
  for (const [, marks, name] of attached.matchAll(/^(`{4,})(.*)$/gm)) {
    if (fence === null) {
      fence = marks ?? null;
      names.push(name ?? "");
    } else if (marks === fence && name === "") fence = null;
  }
  return { typed, attached, names };
}

/** Who knows what a prompt would attach, and keeps the user's choice of what it should not. */
export interface PreviewSource {
  named(text: string): Promise<NamedFile[]>;
  leftOut(): string[];
  leaveOut(path: string, out: boolean): Promise<unknown>;
}

export function hostsPreview(link: Link): PreviewSource {
  return {
    // A preview must not wake a conversation that was stopped.
    named: async (text) =>
      link.status.kind === "resting" || link.isBuiltInCommand(text) ? [] : link.request("input/preview", { text }),
    leftOut: () => link.state.draft.leftOut ?? [],
    leaveOut: (path, out) => link.request("draft/leaveOut", { path, out }),
  };
}

/** Keeps up with what a composer's text would attach. */
export class AttachmentPreview {
  readonly source: PreviewSource;
  readonly #onChange: () => void;
  #text = "";
  #named: NamedFile[] = [];
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(source: PreviewSource, onChange: () => void) {
    this.source = source;
    this.#onChange = onChange;
  }

  get files(): PreviewedFile[] {
    const leftOut = this.source.leftOut();
    return this.#named.map((file) => ({ ...file, leftOut: leftOut.includes(file.path) }));
  }

  follow(typed: string): void {
    const start = typed.slice(0, SEARCHED_LENGTH);
    const text = /[@./]/.test(start) && shellCommandOf(start) === null ? start : "";
    if (text === this.#text) return;
    this.#text = text;
    clearTimeout(this.#timer);
    if (text === "") this.#show([]);
    else this.#timer = setTimeout(() => void this.#ask(text), PAUSE_MS);
  }

  async #ask(text: string): Promise<void> {
    const named = await this.source.named(text).catch(() => []);
    if (text === this.#text) this.#show(named);
  }

  #show(named: NamedFile[]): void {
    if (JSON.stringify(named) === JSON.stringify(this.#named)) return;
    this.#named = named;
    this.#onChange();
  }
}
