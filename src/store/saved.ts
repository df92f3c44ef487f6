import { createHash } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { readBytes } from "../config/read.ts";
import { replaceFile, writing } from "../config/write.ts";
import { tryJson } from "../protocol/json.ts";
import type { Message } from "../protocol/message.ts";
import type { ApprovalMode } from "../protocol/permissions.ts";
import type { Draft, QueuedPrompt, Reply, RunningTool } from "../protocol/state.ts";
import { freePath } from "./disk.ts";
import { faultOfId } from "./ids.ts";

/** What makes a conversation a subagent. */
export interface Kin {
  parent: string;
  readOnly?: boolean;
}

/** The live state that the log has no place for. */
export interface Saved extends Partial<Kin> {
  mode?: ApprovalMode;
  draft: string;
  draftMarks?: Pick<Draft, "id" | "revision" | "sent" | "leftOut">;
  queue: QueuedPrompt[];
  reply: Reply | null;
  running: RunningTool | null;
  /** The calls that run beside the first. */
  alongside?: RunningTool[];
}

export const SAVED_FILE = "segue.json";
const FORMAT = 1;
const NOTHING: Saved = { draft: "", queue: [], reply: null, running: null };

const paths = z.optional(z.array(z.string()));
const runningCall = z.looseObject({
  call: z.looseObject({ tool: z.string() }),
  summary: z.string(),
  output: z.string(),
});

const lasting = {
  mode: z.catch(z.optional(z.enum(["ask", "sandbox", "plan"])), undefined),
  parent: z.catch(z.optional(z.string().check(z.refine((id) => !faultOfId(id)))), undefined),
  readOnly: z.catch(z.optional(z.boolean()), true),
};

const schema = z.looseObject({
  format: z.literal(FORMAT),
  log: z.string(),
  ...lasting,
  draft: z.string(),
  draftMarks: z.optional(z.object({ id: z.string(), revision: z.string(), sent: z.array(z.string()), leftOut: paths })),
  queue: z.array(
    z.object({
      id: z.string(),
      text: z.string(),
      revision: z.optional(z.int()),
      files: paths,
      leftOut: paths,
    }),
  ),
  reply: z.nullable(z.object({ text: z.string(), reasoning: z.string() })),
  running: z.nullable(runningCall),
  alongside: z.optional(z.array(runningCall)),
});

/** `segue.json`. */
export class SavedFile {
  #folder: string;
  /** Keys that a later version added. */
  #others: object = {};
  #newer = false;
  #onDisk = NOTHING;

  constructor(folder: string) {
    this.#folder = folder;
  }

  get #path(): string {
    return join(this.#folder, SAVED_FILE);
  }

  movedTo(folder: string): void {
    this.#folder = folder;
  }

  /** Writes the draft and the queue again if the file is gone. */
  restore(log: readonly Message[]): void {
    if (this.#onDisk !== NOTHING && !existsSync(this.#path)) this.save(this.#onDisk, log);
  }

  /** A reply or a call in progress comes back only if the log is as it was then. What the user typed always does. */
  load(log: readonly Message[], notify: (text: string) => void): Saved {
    if (!existsSync(this.#path)) return NOTHING;
    const json = tryJson(new TextDecoder().decode(readBytes(this.#path)));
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
      } = parsed.data;
      this.#others = others;
      this.#onDisk = { mode, parent, readOnly, draft, draftMarks, queue, reply, running, alongside } as Saved;
      if (mark === markOf(log)) return this.#onDisk;
      this.settle(log);
      return { ...NOTHING, mode, draft, draftMarks, queue };
    }
    this.#newer = Number((json as { format?: unknown } | null)?.format) > FORMAT;
    if (this.#newer) {
      notify(`${this.#path} is from a newer Segue, and is left alone. The draft and the queue are not saved.`);
    } else {
      const aside = freePath(this.#folder, (count) => `damaged-${count}.txt`);
      writing(aside, () => renameSync(this.#path, aside));
      notify(`${this.#path} could not be read, and is set aside in ${aside}.`);
    }
    return NOTHING;
  }

  /** Synced when there is a queue or it has changed, since a view shows a queued prompt as sent. */
  save(saved: Saved, log: readonly Message[]): void {
    if (this.#newer) return;
    const text = `${JSON.stringify({ format: FORMAT, log: markOf(log), ...saved, ...this.#others })}\n`;
    replaceFile(this.#path, text, { mode: 0o600, sync: saved.queue.length + this.#onDisk.queue.length > 0 });
    this.#onDisk = saved;
  }

  /** The log has moved on from the saved reply or call. Left there, it would come back when an undo restores that log. */
  settle(log: readonly Message[]): void {
    if (!this.#onDisk.reply && !this.#onDisk.running) return;
    try {
      this.save({ ...this.#onDisk, reply: null, running: null, alongside: undefined }, log);
    } catch {
      // The log's change is made, and must not be reported as failed. The next one tries again.
    }
  }
}

/** What a conversation opens with. Takes no lock, and writes nothing. */
export function peekSaved(folder: string): { mode?: ApprovalMode; kin?: Kin } {
  const file = join(folder, SAVED_FILE);
  const json = existsSync(file) ? tryJson(new TextDecoder().decode(readBytes(file))) : undefined;
  const { mode, parent, readOnly } = z.safeParse(z.object(lasting), json).data ?? {};
  return { mode, kin: parent === undefined ? undefined : { parent, readOnly } };
}

/** Names the end of a log. It begins with the count of its messages. */
export function markOf(log: readonly Message[]): string {
  const last = log.at(-1);
  return `${log.length}:${createHash("sha256")
    .update(`${last?.timestamp}${last?.content.slice(-4096)}`)
    .digest("hex")
    .slice(0, 16)}`;
}
