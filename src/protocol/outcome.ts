import type { FileChange, Message } from "./message.ts";
import type { MoveOrder } from "./moves.ts";
import type { LogSeen, QueuedSeen } from "./seen.ts";
import type { ContextUse } from "./state.ts";
import type { TerminalInfo } from "./terminal/frame.ts";
import type { TerminalKind } from "./views.ts";

/** What a command returns to the view that ran it. A prompt's outcome is empty. */
export interface Outcome {
  output?: Output[];
  action?: ViewAction;
}

export type Output =
  | { kind: "text"; text: string }
  | { kind: "table"; rows: string[][] }
  /** A command line for the user to copy. */
  | { kind: "copy"; text: string }
  | { kind: "changes"; changes: FileChange[] }
  | { kind: "context"; context: ContextUse }
  | { kind: "messages"; start: number; messages: Message[] };

/** What only the view can do. */
export type ViewAction =
  /** To a terminal: check the target, then hand over to it. */
  | { type: "switch"; target: TerminalKind | "web" }
  /** The host is ending, to be started again: restart this interface on fresh code. */
  | { type: "restart" }
  /** Print the output and leave. */
  | { type: "leave" }
  /** Show another conversation, which exists. */
  | { type: "open"; conversation: string }
  /** To a view that can move: take the conversation to another machine. */
  | { type: "move"; order: MoveOrder }
  | { type: "clear" }
  /** To a terminal: show the live conversations. */
  | { type: "overview" }
  /** A view with pickers may offer the completions of `command` in place of the output. */
  | { type: "pick"; command: string }
  /** To a view that can edit: open its editor on this. */
  | { type: "edit"; subject: EditSubject }
  /** To a terminal or a page: show this terminal of the host's, and give it the keyboard. */
  | { type: "terminal"; terminal: TerminalInfo }
  /** To a view that can download: save this as a file. */
  | { type: "download"; name: string; mediaType: string; text: string };

/** What a view's editor is opened on. `text` is the text as it stands. */
export type EditSubject = { title: string; text: string } & (
  | { kind: "message"; message: string; seen: LogSeen; rerun: boolean }
  | { kind: "queued"; prompt: QueuedSeen }
);

/** Each item replaces the text from the offset `from` up to the cursor. */
export interface Completions {
  from: number;
  items: Completion[];
}

export interface Completion {
  value: string;
  label?: string;
  summary?: string;
  /** More text that the item is found by, beside its value. */
  keywords?: string;
}

/** A file that a prompt names. */
export interface NamedFile {
  /** As the prompt has it. */
  name: string;
  path: string;
  bytes: number;
  /** Why the file will not be attached. */
  fault?: string;
}

/** Asked of one view. The answer is a choice's value or the text; `null` dismisses the question. */
export type Question =
  /** `key` answers in one press. The first choice is the default. `changes` are diffs to show with it. */
  | { kind: "choice"; text: string; choices: { value: string; label: string; key?: string }[]; changes?: FileChange[] }
  /** A secret is never echoed, shared as the draft or kept in the input history. */
  | { kind: "text"; text: string; secret?: boolean; initial?: string };

/** The usual folders at the root of a Linux, macOS or container file system. No command has such a name. */
const ROOT_FOLDERS = new Set(
  [
    "app bin boot data dev etc home lib lib64 media mnt nix opt private proc root run sbin snap src srv sys tmp usr var",
    "workspaces Applications Library System Users Volumes",
  ].flatMap((names) => names.split(" ")),
);

/** A command's first word starts with a slash and is no path: `/etc/hosts`, `/notes.md` and `/tmp is full` are prompts. */
export function isCommand(text: string): boolean {
  const [, word, more] = /^\s*\/([^\s/]+)(?:\s+(\S)|\s|$)/.exec(text) ?? [];
  // A folder's name alone may be the start of a command, as `/app` is.
  return word !== undefined && !/\.\w/.test(word) && !(more && ROOT_FOLDERS.has(word.replace(/[:,]$/, "")));
}

/** What follows the slash, up to the first space. */
export function commandName(text: string): string {
  return /^\s*\/(\S+)/.exec(text)?.[1] ?? "";
}

/** The command of a `!command` prompt. */
export function shellCommandOf(text: string): string | null {
  // `![` begins a Markdown image.
  return /^!(?!\[)\s*\S/.test(text) ? text.slice(1).trim() : null;
}

/** An output as plain text, for scripts and the HTTP API. */
export function outputText(output: Output): string {
  switch (output.kind) {
    case "text":
    case "copy":
      return output.text;
    case "table":
      return tableLines(output.rows).join("\n");
    case "changes":
      return output.changes.map(({ diff }) => diff).join("\n");
    case "context": {
      const { parts, used, window, instructionFiles } = output.context;
      const rows = [...Object.entries(parts), ["free", Math.max(0, window - used)]];
      const files = instructionFiles.map((file) => ["instructions", file]);
      return tableLines([...rows.map(([part, tokens]) => [`${part}`, `~${tokens}`]), ...files]).join("\n");
    }
    case "messages":
      return output.messages
        .filter(({ hide }) => !hide)
        .map(({ role, content }) => `${role}: ${content}`)
        .join("\n\n");
  }
}

export function tableLines(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  return rows.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}
