import { createHash } from "node:crypto";
import type { Message } from "../../protocol/message.ts";
import { stampOf } from "../../store/disk.ts";
import { orElse } from "../../store/list.ts";
import { piecesOf } from "../../store/pieces.ts";
import { parseLog } from "../../store/read.ts";
import type { Steps } from "../../store/steps.ts";
import { apiMessage } from "./shapes.ts";

/** A run of a log's messages as the API writes them, with commas between. `hash` names the lines that they came from. */
export interface Run {
  hash: string;
  count: number;
  json: Buffer;
}

const MOST_BYTES_KEPT = 128 * 1024 * 1024;
const KEPT_MS = 5 * 60_000;

/** The logs that were asked for lately, ready to send. Of one that has changed, only the changed pieces are parsed. */
export class WrittenLogs {
  /** By file. The one that was used last comes last. */
  readonly #kept = new Map<string, { stamp: string; runs: Run[]; bytes: number }>();
  #expiry: NodeJS.Timeout | undefined;

  *runsOf(file: string): Steps<Run[]> {
    const stamp = orElse("", () => stampOf(file));
    const before = this.#kept.get(file);
    const runs = before?.stamp === stamp ? before.runs : yield* readRuns(file, before?.runs ?? []);
    this.#kept.delete(file);
    this.#kept.set(file, { stamp, runs, bytes: runs.reduce((sum, { json }) => sum + json.length, 0) });
    this.#trim();
    return runs;
  }

  #trim(): void {
    let bytes = [...this.#kept.values()].reduce((sum, kept) => sum + kept.bytes, 0);
    for (const [file, kept] of this.#kept) {
      if (bytes <= MOST_BYTES_KEPT) break;
      this.#kept.delete(file);
      bytes -= kept.bytes;
    }
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.#kept.clear(), KEPT_MS).unref();
  }
}

function* readRuns(file: string, earlier: Run[]): Steps<Run[]> {
  const known = new Map(earlier.map((run) => [run.hash, run]));
  const runs: Run[] = [];
  for (const piece of piecesOf(file)) {
    const hash = createHash("sha256").update(piece).digest("base64");
    const run = known.get(hash) ?? { hash, ...written(parseLog(piece).messages.map(apiMessage)) };
    if (run.count > 0) runs.push(run);
    yield;
  }
  return runs;
}

function written(messages: Message[]): Omit<Run, "hash"> {
  return { count: messages.length, json: Buffer.from(JSON.stringify(messages).slice(1, -1)) };
}

/** The messages from `start` up to `end`, each as `change` gives it. Only the runs that hold them are parsed. */
export function* partOf(
  runs: Run[],
  start: number,
  end: number,
  change: (message: Message) => Message,
): Steps<Buffer[]> {
  const parts: Buffer[] = [];
  let first = 0;
  for (const { count, json } of runs) {
    const [from, to] = [Math.max(0, start - first), Math.min(count, end - first)];
    first += count;
    if (from >= to) continue;
    parts.push(written(JSON.parse(`[${json}]`).slice(from, to).map(change)).json);
    yield;
  }
  return parts;
}
