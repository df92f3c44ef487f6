import { appendFileSync, existsSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { readBytes } from "../config/read.ts";
import { replaceFile, writing } from "../config/write.ts";
import { tryJson } from "../protocol/json.ts";

/** A path from the workspace, with one character for each byte, since a file's name need not be UTF-8. */
export type RawPath = string;

/** A file or a link: its mode in octal, a space, and the id of its content in the snapshot store. `null` is no file. */
export type Version = string | null;

export type Change = [path: RawPath, before: Version, after: Version];

/** Changes to one workspace, whose content is in one store. */
export interface ChangeSet {
  /** `@log` for the one in the conversation's folder, which moves with a rename or a fork. */
  workspace: string;
  store: string;
  changes: Change[];
}

/** A stretch of a turn in which all that changed was the agent's doing. */
export interface Span extends ChangeSet {
  kind: "span";
  id: string;
  /** The log's length when it began. */
  index: number;
  /** Epoch milliseconds, as are all times here. */
  began: number;
  /** What changed, and cannot be taken back. */
  missed: string[];
  /** Another conversation was changing the workspace too. */
  overlapped?: boolean;
}

/** Where the log was cut, and what else that changed. */
export interface Cut {
  /** The id of the first message that went, and of the last that stayed. */
  from: string;
  last: string | null;
  /** The prompt's text, which went to the composer. */
  draft?: string;
}

export interface Rewind {
  kind: "rewind";
  id: string;
  at: number;
  sets: ChangeSet[];
  /** The spans that are taken back: all their files but `except`, or `only` one. Each is a workspace, a slash and a path. */
  spans: string[];
  except?: string[];
  only?: string;
  cut?: Cut;
  /** Set when this reverses the rewind with that id. */
  reverses?: string;
  /** For the model. */
  news: string;
}

export type Entry =
  /** The spans that follow belong to this prompt's turn. */
  | { kind: "prompt"; id: string }
  | Span
  | Rewind
  /** A named point. `last` is the id of the log's last message, and `length` the log's length. */
  | {
      kind: "point";
      id: string;
      label: string;
      at: number;
      last: string | null;
      length: number;
      of: "checkpoint" | "backtrack";
    }
  /** What the model is to be told at its next step, and the mark that it has been. */
  | { kind: "news"; news: string }
  | { kind: "told" }
  /** The user was told why there are no snapshots. */
  | { kind: "off"; reason: string };

/** What a host is in the middle of, so that the next one can finish it. `tree` is the snapshot that a span began with. */
export type Unfinished = Rewind | (Omit<Span, "changes" | "missed"> & { tree: string; uncovered: RawPath[] });

export const LEDGER_FILE = "segue-changes.jsonl";
export const UNFINISHED_FILE = "segue-unfinished.json";

export function readLedger(folder: string): Entry[] {
  const file = join(folder, LEDGER_FILE);
  const lines = existsSync(file) ? readBytes(file).toString().split("\n") : [];
  // A line that a crash has torn is no entry.
  return lines.flatMap((line) => (line === "" ? [] : ((tryJson(line) as Entry | undefined) ?? [])));
}

export function readUnfinished(folder: string): { work: Unfinished; aliveUntil: number } | null {
  const file = join(folder, UNFINISHED_FILE);
  const work = existsSync(file) ? (tryJson(readBytes(file).toString()) as Unfinished | undefined) : undefined;
  return work ? { work, aliveUntil: statSync(file).mtimeMs } : null;
}

/** The ledger of a fork that gets the first `length` messages, and not the prompts with these ids. */
export function ledgerOfFork(entries: Entry[], length: number, droppedPrompts: Set<string>): string {
  const end = entries.findIndex((entry) => entry.kind === "prompt" && droppedPrompts.has(entry.id));
  const lastPrompt = entries.slice(0, end < 0 ? undefined : end).findLastIndex(({ kind }) => kind === "prompt");
  const isKept = (entry: Entry, at: number): boolean =>
    // Whatever was taken back later is gone from the files, in the fork too.
    entry.kind === "rewind" ||
    ((end < 0 || at < end) && (entry.kind !== "span" || at < lastPrompt || entry.index <= length));
  const kept = entries.filter(isKept).filter(({ kind }) => kind !== "news");
  return [
    ...kept.map((entry) => (entry.kind === "rewind" ? { ...entry, cut: undefined, sets: [] } : entry)),
    { kind: "told" },
  ]
    .map((entry) => `${JSON.stringify(entry)}\n`)
    .join("");
}

/** A conversation's record of what the agent changed in its workspace, and of what was taken back. */
export class Ledger {
  readonly #folder: () => string;
  #entries: Entry[] | undefined;

  constructor(folder: () => string) {
    this.#folder = folder;
  }

  get folder(): string {
    return this.#folder();
  }

  get entries(): readonly Entry[] {
    this.#entries ??= readLedger(this.folder);
    return this.#entries;
  }

  add(entry: Entry): void {
    const file = join(this.folder, LEDGER_FILE);
    // The first newline ends whatever a crash or a full disk has left of a line.
    const line = `${existsSync(file) ? "\n" : ""}${JSON.stringify(entry)}`;
    const entries = this.entries as Entry[];
    writing(file, () => appendFileSync(file, line, { mode: 0o600 }));
    entries.push(entry);
  }

  /** `null` when the work is done. */
  setUnfinished(work: Unfinished | null): void {
    const file = join(this.folder, UNFINISHED_FILE);
    if (work) replaceFile(file, JSON.stringify(work), { sync: work.kind === "rewind" });
    else rmSync(file, { force: true });
  }

  /** Notes that the agent may be changing files until this time. After a crash, later changes are not taken for its own. */
  stayAliveUntil(time: number): void {
    try {
      utimesSync(join(this.folder, UNFINISHED_FILE), time / 1000, time / 1000);
    } catch {
      // Less is then taken for the agent's.
    }
  }
}
