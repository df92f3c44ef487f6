import { readdirSync, readFileSync } from "node:fs";
import { sum } from "./memory.ts";

/** The CPU time of a process's live threads so far. */
export function cpuMs(pid) {
  const nanoseconds = (thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, "utf8"), 10);
  return sum(readdirSync(`/proc/${pid}/task`).map(nanoseconds)) / 1e6;
}

/** What a process has written so far, to files and sockets alike. */
export function writtenMB(pid) {
  return /wchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, "utf8"))[1] / 1e6;
}

/** How much a counter rises during some work. */
export async function rise(counter, work) {
  const before = await counter();
  await work();
  return (await counter()) - before;
}
