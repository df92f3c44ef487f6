import { appendFileSync, existsSync, rmSync } from "node:fs";
import * as z from "zod/mini";
import { shortHash } from "../config/hash.ts";
import { readBytes } from "../config/read.ts";
import { writing } from "../config/write.ts";
import { tryJson } from "../protocol/json.ts";
import type { Reply, RunningTool } from "../protocol/state.ts";
import { linesIn } from "./read.ts";

export const PROGRESS_FILE = "segue-progress.jsonl";

/** What changes as a turn goes on. `log` is the mark of the log that it follows. */
export interface Progress {
  log: string;
  reply: Reply | null;
  running: RunningTool | null;
  /** The calls that run beside the first. */
  alongside?: RunningTool[];
}

const runningCall = z.lazy(() =>
  z.looseObject({
    call: z.looseObject({ tool: z.string() }),
    summary: z.string(),
    output: z.string(),
  }),
);

export const progressShape = {
  log: z.string(),
  reply: z.nullable(z.object({ text: z.string(), reasoning: z.string() })),
  running: z.nullable(runningCall),
  alongside: z.optional(z.array(runningCall)),
};

const lineSchema = z.lazy(() => z.object({ ...progressShape, of: z.string(), grew: z.boolean() }));

/** Adds a line, and gives its length. Of a reply that has only grown, it holds what is new. */
export function appendProgress(path: string, of: string, before: Reply | null, progress: Progress): number {
  const added = before && progress.reply && growth(before, progress.reply);
  const line = `${JSON.stringify({ of, ...progress, grew: added !== null, reply: added ?? progress.reply })}\n`;
  writing(path, () => appendFileSync(path, line, { mode: 0o600 }));
  return line.length;
}

/** The progress after the lines that go on from this `segue.json`. A torn line ends them. */
export function readProgress(path: string, savedText: string, first: Progress): Progress {
  if (!existsSync(path)) return first;
  const of = shortHash(savedText);
  let progress = first;
  for (const bytes of linesIn(readBytes(path))) {
    const line = z.safeParse(lineSchema, tryJson(bytes.toString())).data;
    if (line?.of !== of) break;
    const before = line.grew ? progress.reply : null;
    const reply = line.reply && {
      text: (before?.text ?? "") + line.reply.text,
      reasoning: (before?.reasoning ?? "") + line.reply.reasoning,
    };
    progress = { log: line.log, reply, running: line.running, alongside: line.alongside } as Progress;
  }
  return progress;
}

export function removeProgress(path: string): void {
  if (existsSync(path)) writing(path, () => rmSync(path));
}

function growth(before: Reply, now: Reply): Reply | null {
  const goesOn = (part: keyof Reply): boolean => now[part].slice(0, before[part].length) === before[part];
  if (!goesOn("text") || !goesOn("reasoning")) return null;
  return { text: now.text.slice(before.text.length), reasoning: now.reasoning.slice(before.reasoning.length) };
}
