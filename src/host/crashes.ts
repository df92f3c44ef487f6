import { hostFiles, type Places } from "../config/places.ts";
import { MOST_CRASHES } from "../protocol/dial.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { HostLaunch } from "../protocol/requests.ts";
import { folderOf } from "../store/ids.ts";
import { lockHolder } from "../store/lock.ts";
import { type Carry, readCarry } from "./carry.ts";

/** A host that is replaced later than this after its start has worked for a while. */
const SETTLED_MS = 5 * 60_000;

/** How many hosts in a row have died soon after they started, with no message added to the log. */
export function crashesSoFar(carry: Carry | null): number {
  const trial = carry?.trial;
  return trial && Date.now() - trial.startedAt < SETTLED_MS ? trial.crashesBefore + 1 : 0;
}

/** The count is in the carry, so all views share it. A user who opens the conversation always gets another try. */
export function refuseCrashLoop(places: Places, { conversation: id, recovering }: HostLaunch): void {
  const { carry, log } = hostFiles(places, id);
  const crashes = recovering ? crashesSoFar(readCarry(carry)) : 0;
  // While the lock is held, the carry is that of a host that won the race to start, and lives.
  if (crashes < MOST_CRASHES || lockHolder(folderOf(places, id)) !== null) return;
  throw new Refusal(
    "storage",
    `The host of ${id} crashed ${crashes} times in a row, so it is not started again. Its error log is ${log}. ` +
      "The conversation is on disk; open it again for another try.",
  );
}
