import { once } from "node:events";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import type { Chores, Outcome } from "./chores.ts";

/** Does a chore in a thread of its own, which gives its memory back when it ends. An abort ends it at once. */
export async function inThread<Name extends keyof Chores>(
  programs: string,
  name: Name,
  input: Parameters<Chores[Name]>[0],
  signal?: AbortSignal,
): Promise<Awaited<ReturnType<Chores[Name]>>> {
  const worker = new Worker(join(programs, "segue-worker.cjs"), { workerData: { name, input } });
  try {
    const [outcome] = (await once(worker, "message", { signal })) as [Outcome];
    if ("failure" in outcome) throw new Error(outcome.failure);
    return outcome.value as Awaited<ReturnType<Chores[Name]>>;
  } finally {
    void worker.on("error", () => {}).terminate();
  }
}
