import type { EditSubject } from "../../../protocol/outcome.ts";
import { keep, readKept } from "../connection/kept.ts";

export interface OpenEdit {
  subject: EditSubject;
  /** As the user has changed it. */
  text: string;
}

/** A conversation's unsaved edits. The tab keeps them while the page is elsewhere, and over a reload. */
export class OpenEdits {
  readonly #key: string;
  readonly #edits: Set<OpenEdit>;

  constructor(conversation: string) {
    this.#key = `segue.edits.${conversation}`;
    this.#edits = new Set(readKept<OpenEdit[]>(this.#key));
  }

  get all(): OpenEdit[] {
    return [...this.#edits];
  }

  change(edit: OpenEdit, text: string): void {
    edit.text = text;
    this.#edits.add(edit);
    this.#keep();
  }

  end(edit: OpenEdit): void {
    this.#edits.delete(edit);
    this.#keep();
  }

  #keep(): void {
    keep(this.#key, this.#edits.size > 0 ? this.all : undefined);
  }
}
