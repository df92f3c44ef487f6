import { type Comparison, type Difference, difference } from "./diff.ts";

/** Within both of these, a diff takes less time than the start of a thread. */
const QUICK = { length: 300_000, edits: 200 };

/** `difference`, without silencing the host. */
export async function compare(programs: string, comparison: Comparison): Promise<Difference> {
  const { before, after } = comparison;
  const quickly = (): Difference => difference({ ...comparison, mostEdits: QUICK.edits });
  const quick = (before?.length ?? 0) + (after?.length ?? 0) <= QUICK.length ? quickly() : null;
  if (quick?.isShortest) return quick;
  const { inThread } = await import("../worker/thread.ts");
  // The thread's program is on disk, where an upgrade may have removed it. That must not stop an edit.
  return inThread(programs, "difference", comparison).catch(quickly);
}
