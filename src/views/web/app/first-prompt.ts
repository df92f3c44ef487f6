import { newId } from "../../../protocol/id.ts";
import { limits, refuseOver } from "../../../protocol/limits.ts";
import { messageOf } from "../../../protocol/refusal.ts";
import { keep, readKept } from "../connection/kept.ts";
import type { Composing } from "../dock/composing.ts";
import type { Opening } from "../dock/writing.ts";
import { Observable } from "../parts/observable.ts";

const KEY = "segue.home";

interface Fields {
  text: string;
  workspace: string;
  model: string;
  /** An approval mode, or nothing for the user's default. */
  mode?: string;
  worktree?: boolean;
  /** The files that the text names and that are not to be sent. */
  leftOut?: string[];
}

/** What the home page holds. It lasts while the user looks at conversations, and all but its files over a reload. */
export class FirstPrompt extends Observable implements Composing {
  fields: Fields = readKept(KEY) ?? { text: "", workspace: "", model: "" };
  typedLast = false;
  /** They stay in the browser until there is a conversation to take them. */
  files: { id: string; name: string; ready: true; file: File }[] = [];
  problem: string | null = null;

  get text(): string {
    return this.fields.text;
  }

  type(text: string): void {
    this.typedLast = true;
    this.set({ text });
  }

  set(fields: Partial<Fields>): void {
    this.fields = { ...this.fields, ...fields };
    keep(KEY, this.fields);
    this.report(null);
  }

  attach(files: Iterable<File>): void {
    this.problem = null;
    for (const file of files) {
      try {
        refuseOver(limits.attachment, file.size, file.name);
        this.files = [...this.files, { id: newId(), name: file.name, ready: true, file }];
      } catch (error) {
        this.problem = messageOf(error);
      }
    }
    this.changed();
  }

  detach(id: string): void {
    this.files = this.files.filter((file) => file.id !== id);
    this.changed();
  }

  leaveOut(path: string, out: boolean): void {
    this.set({ leftOut: [...(this.fields.leftOut ?? []).filter((other) => other !== path), ...(out ? [path] : [])] });
  }

  report(problem: string | null): void {
    this.problem = problem;
    this.changed();
  }

  /** Hands the prompt over, and empties the form. */
  take(): Opening {
    const { text, mode, leftOut = [] } = this.fields;
    const opening = { text, mode, leftOut, files: this.files.map(({ file }) => file) };
    this.files = [];
    this.set({ text: "", workspace: "", model: "", mode: "", worktree: false, leftOut: [] });
    return opening;
  }
}
