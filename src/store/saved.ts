import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import { shortHash } from "../config/hash.ts";
import { child } from "../config/paths.ts";
import { readBytes } from "../config/read.ts";
import { replaceFile, writing } from "../config/write.ts";
import { tryJson } from "../protocol/json.ts";
import type { Message } from "../protocol/message.ts";
import type { ApprovalMode } from "../protocol/permissions.ts";
import type { Draft, QueuedPrompt } from "../protocol/state.ts";
import { freePath, stampOf } from "./disk.ts";
import { faultOfId } from "./ids.ts";
import {
  appendProgress,
  PROGRESS_FILE,
  type Progress,
  progressShape,
  readProgress,
  removeProgress,
} from "./progress.ts";

/** What makes a conversation a subagent. */
export interface Kin {
  parent: string;
  readOnly?: boolean;
}

/** The live state that the log has no place for. */
export interface Saved extends Partial<Kin>, Omit<Progress, "log"> {
  mode?: ApprovalMode;
  draft: string;
  draftMarks?: Pick<Draft, "id" | "revision" | "sent" | "leftOut">;
  queue: QueuedPrompt[];
}

export const SAVED_FILE = "segue.json";
const FORMAT = 1;
/** A draft and a queue that are longer than this are not written again only to tidy up. */
const LONGEST_REWRITTEN = 64 * 1024;
/** The appended lines are folded in when they have grown to this many times the file's length, taken as 64 KB at least. */
const FOLD_AT = 4;
export const NOTHING_SAVED: Saved = { draft: "", queue: [], reply: null, running: null };

const paths = z.optional(z.array(z.string()));

const lasting = {
  mode: z.catch(z.optional(z.enum(["ask", "sandbox", "plan"])), undefined),
  parent: z.catch(z.optional(z.string().check(z.refine((id) => !faultOfId(id)))), undefined),
  readOnly: z.catch(z.optional(z.boolean()), true),
};

const schema = z.lazy(() =>
  z.looseObject({
    format: z.literal(FORMAT),
    ...progressShape,
    ...lasting,
    draft: z.string(),
    draftMarks: z.optional(
      z.object({ id: z.string(), revision: z.string(), sent: z.array(z.string()), leftOut: paths }),
    ),
    queue: z.array(
      z.object({
        id: z.string(),
        text: z.string(),
        revision: z.optional(z.int()),
        files: paths,
        leftOut: paths,
      }),
    ),
  }),
);

/** `segue.json`, and the progress that goes on from it: each save in a turn appends only what is new. */
export class SavedFile {
  #folder: string;
  /** Keys that a later version added. */
  #others: object = {};
  #newer = false;
  #onDisk = NOTHING_SAVED;
  /** While lines may be appended to the progress: `segue.json`, by its hash once that is needed and by its stamp, and the room for them. */
  #appending: (({ text: string } | { of: string }) & { stamp: string; room: number }) | null = null;
  #hasProgress = false;

  constructor(folder: string) {
    this.#folder = folder;
  }

  get #path(): string {
    return child(this.#folder, SAVED_FILE);
  }

  get #progressPath(): string {
    return child(this.#folder, PROGRESS_FILE);
  }

  movedTo(folder: string): void {
    this.#folder = folder;
  }

  /** Writes the draft and the queue again if the file is gone. */
  restore(log: readonly Message[]): void {
    if (this.#onDisk !== NOTHING_SAVED && !existsSync(this.#path)) this.save(this.#onDisk, log);
  }

  /** A reply or a call in progress comes back only if the log is as it was then. What the user typed always does. */
  load(log: () => readonly Message[], notify: (text: string) => void): Saved {
    if (!existsSync(this.#path)) return NOTHING_SAVED;
    const text = textOf(this.#path);
    const json = tryJson(text);
    const parsed = z.safeParse(schema, json);
    if (parsed.success) {
      const {
        format: _format,
        log: mark,
        mode,
        parent,
        readOnly,
        draft,
        draftMarks,
        queue,
        reply,
        running,
        alongside,
        ...others
      } = { ...parsed.data, ...readProgress(this.#progressPath, text, parsed.data as Progress) };
      this.#others = others;
      this.#onDisk = { mode, parent, readOnly, draft, draftMarks, queue, reply, running, alongside } as Saved;
      this.#hasProgress = existsSync(this.#progressPath);
      if (this.#hasProgress && !reply && !running) this.fold(log());
      if ((!reply && !running) || mark === markOf(log())) return this.#onDisk;
      this.settle(log());
      return { ...NOTHING_SAVED, mode, draft, draftMarks, queue };
    }
    this.#newer = Number((json as { format?: unknown } | null)?.format) > FORMAT;
    if (this.#newer) {
      notify(`${this.#path} is from a newer Segue, and is left alone. The draft and the queue are not saved.`);
    } else {
      const aside = freePath(this.#folder, (count) => `damaged-${count}.txt`);
      writing(aside, () => renameSync(this.#path, aside));
      notify(`${this.#path} could not be read, and is set aside in ${aside}.`);
    }
    return NOTHING_SAVED;
  }

  /** Synced when there is a queue or it has changed, since a view shows a queued prompt as sent. */
  save(saved: Saved, log: readonly Message[]): void {
    if (this.#newer || (this.#onDisk === NOTHING_SAVED && isBlank(saved) && !existsSync(this.#path))) return;
    const appending = this.#appending;
    const mayAppend = appending && isOnlyProgress(this.#onDisk, saved) && appending.stamp === stampOf(this.#path);
    if (mayAppend && isAtRest(this.#onDisk) && isAtRest(saved)) return;
    // A write that fails may leave half a line, which nothing can follow.
    this.#appending = null;
    if (mayAppend && appending.room > 0) {
      const progress = { log: markOf(log), reply: saved.reply, running: saved.running, alongside: saved.alongside };
      const of = "of" in appending ? appending.of : shortHash(appending.text);
      this.#hasProgress = true;
      const length = appendProgress(this.#progressPath, of, this.#onDisk.reply, progress);
      this.#appending = { of, stamp: appending.stamp, room: appending.room - length };
    } else this.#replace(saved, log);
    this.#onDisk = saved;
  }

  /** For the end of a turn: leaves nothing of its replies and calls outside the log. */
  fold(log: readonly Message[]): void {
    const { draft, queue } = this.#onDisk;
    const typed = queue.reduce((length, { text }) => length + text.length, draft.length);
    if (!this.#hasProgress || !isAtRest(this.#onDisk) || typed > LONGEST_REWRITTEN) return;
    this.#appending = null;
    try {
      this.#replace(this.#onDisk, log);
    } catch {
      // The two files say the same, and the next save folds them.
    }
  }

  #replace(saved: Saved, log: readonly Message[]): void {
    const text = `${JSON.stringify({ format: FORMAT, log: markOf(log), ...saved, ...this.#others })}\n`;
    replaceFile(this.#path, text, { mode: 0o600, sync: saved.queue.length + this.#onDisk.queue.length > 0 });
    removeProgress(this.#progressPath);
    this.#hasProgress = false;
    this.#appending = { text, stamp: stampOf(this.#path), room: FOLD_AT * Math.max(text.length, LONGEST_REWRITTEN) };
  }

  /** The log has moved on from the saved reply or call. Left there, it would come back when an undo restores that log. */
  settle(log: readonly Message[]): void {
    if (isAtRest(this.#onDisk)) return;
    try {
      this.save({ ...this.#onDisk, reply: null, running: null, alongside: undefined }, log);
    } catch {
      // The log's change is made, and must not be reported as failed. The next one tries again.
    }
  }
}

/** Whether a host that finds no file would begin in this same state. */
function isBlank({ mode, parent, draft, draftMarks, queue, reply, running }: Saved): boolean {
  const isDraftUsed = draft || draftMarks?.revision || draftMarks?.sent.length || draftMarks?.leftOut;
  return !(isDraftUsed || mode || parent || reply || running) && queue.length === 0;
}

const isAtRest = ({ reply, running }: Saved): boolean => !reply && !running;

function isOnlyProgress(before: Saved, now: Saved): boolean {
  const rest = (saved: Saved): object => ({ ...saved, reply: null, running: null, alongside: null });
  return isDeepStrictEqual(rest(before), rest(now));
}

/** What a conversation opens with. Takes no lock, and writes nothing. */
export function peekSaved(folder: string): { mode?: ApprovalMode; kin?: Kin } {
  const json = readJson(join(folder, SAVED_FILE));
  if (json === undefined) return {};
  const { mode, parent, readOnly } = z.safeParse(z.object(lasting), json).data ?? {};
  return { mode, kin: parent === undefined ? undefined : { parent, readOnly } };
}

/** For a subagent that has no host, under its lock. With no `parent` it becomes an ordinary conversation. */
export function saveParent(folder: string, parent: string | undefined): void {
  const [file, progress] = [join(folder, SAVED_FILE), join(folder, PROGRESS_FILE)];
  const saved = z.safeParse(z.looseObject({ format: z.literal(FORMAT) }), readJson(file)).data;
  if (!saved) return;
  // The lines name the file that they follow, so they would be lost to the new one.
  const latest = existsSync(progress) && readProgress(progress, textOf(file), saved as typeof saved & Progress);
  const changed = { ...saved, ...latest, parent, readOnly: parent && saved.readOnly };
  replaceFile(file, `${JSON.stringify(changed)}\n`, { mode: 0o600 });
  removeProgress(progress);
}

const textOf = (file: string): string => new TextDecoder().decode(readBytes(file));

function readJson(file: string): unknown {
  return existsSync(file) ? tryJson(textOf(file)) : undefined;
}

/** Names the end of a log. It begins with the count of its messages. */
export function markOf(log: readonly Message[]): string {
  const last = log.at(-1);
  return `${log.length}:${shortHash(`${last?.timestamp}${last?.content.slice(-4096)}`)}`;
}
