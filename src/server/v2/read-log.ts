import { createHash } from "node:crypto";
import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import type { Places } from "../../config/places.ts";
import { LOG_FILE } from "../../store/ids.ts";
import { branchFile, branchNames, readLog } from "../../store/read.ts";
import type { Steps } from "../../store/steps.ts";
import { withShortPaths } from "./shapes.ts";
import { partOf, type Run, type WrittenLogs } from "./written-logs.ts";

export interface Wanted {
  limit?: number;
  before?: number;
  branches?: boolean;
}

const COMMA = Buffer.from(",");
const PARTS_AT_ONCE = 16;

/**
 * The reply to a `GET` of a conversation: `fields`, the log or a page of it, and the branches. As in gptme, those come
 * whole even with a page, so the reply is put together from JSON that is already written.
 */
export function* logResponse(
  { places, logs }: { places: Places; logs: WrittenLogs },
  folder: string,
  fields: object,
  { limit, before, branches: withBranches = true }: Wanted,
): Steps<Response> {
  const main = yield* logs.runsOf(join(folder, LOG_FILE));
  // This refuses a log in which no line can be read.
  if (main.length === 0) readLog(folder);
  const branches = new Map<string, Run[]>();
  for (const name of withBranches ? branchNames(folder) : [])
    branches.set(name, yield* logs.runsOf(branchFile(folder, name)));
  if (withBranches) branches.set("main", main);

  const total = main.reduce((sum, { count }) => sum + count, 0);
  const end = Math.min(before ?? total, total);
  const start = Math.max(0, end - (limit ?? end));
  const page = { has_more: start > 0, before: start > 0 ? start : undefined, total_messages: total };
  const head = JSON.stringify({ ...fields, ...(limit === undefined && before === undefined ? {} : page) });
  const log = yield* partOf(main, start, end, withShortPaths(places, folder));

  const tag = createHash("sha256").update(head);
  const parts = [Buffer.from(`${head.slice(0, -1)},"log":[`), ...withCommas(log), Buffer.from('],"branches":{')];
  for (const json of log) {
    tag.update(json);
    yield;
  }
  for (const [at, [name, runs]] of [...branches].entries()) {
    tag.update(JSON.stringify([name, runs.map(({ hash }) => hash)]));
    const opening = Buffer.from(`${at > 0 ? "," : ""}${JSON.stringify(name)}:[`);
    parts.push(opening, ...withCommas(runs.map(({ json }) => json)), Buffer.from("]"));
  }
  parts.push(Buffer.from("}}"));
  const headers = {
    "Content-Type": "application/json",
    "Content-Length": `${parts.reduce((sum, { length }) => sum + length, 0)}`,
    ETag: `W/"${tag.digest("hex").slice(0, 40)}"`,
  };
  return new Response(streamOf(parts), { headers });
}

function withCommas(parts: Buffer[]): Buffer[] {
  return parts.flatMap((part, at) => (at > 0 ? [COMMA, part] : [part]));
}

/** A few parts at a time, or a client that reads fast would have the server to itself until the end. */
function streamOf(parts: Buffer[]): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      await breathe();
      for (const part of parts.splice(0, PARTS_AT_ONCE)) controller.enqueue(part);
      if (parts.length === 0) controller.close();
    },
  });
}
