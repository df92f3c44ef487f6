import { existsSync } from "node:fs";
import { Refusal } from "../../protocol/refusal.ts";
import { conversationExists, faultOfId, folderOf } from "../../store/ids.ts";
import { peekSaved } from "../../store/saved.ts";
import type { Basics } from "../basics.ts";

const LONGEST_PARENT_BYTES = 180;
const LONGEST_NAME = 40;

/**
 * The conversation that a call means. It is an earlier one only if a result in the log has that name, so one that a
 * rewind took out of the log is not mistaken for the model's.
 */
export function findSubagent({ site: { places }, journal }: Basics, name?: string): { id: string; isNew: boolean } {
  const { id: parent, running } = journal.state;
  const isNamed = (each: { id: string; name?: string }): boolean => !!name && [each.id, each.name].includes(name);
  const busy = running.flatMap(({ subagent }) => subagent ?? []);
  if (busy.some(isNamed))
    throw new Refusal("conflict", `Another call of this reply has the name ${name}. Give each subagent its own.`);

  const earlier = journal.messages.flatMap(({ metadata }) => metadata?.segue?.result?.subagent ?? []);
  const known = earlier.findLast(isNamed)?.id;
  if (known && !faultOfId(known) && conversationExists(places, known)) {
    if (busy.some(({ id }) => id === known))
      throw new Refusal("conflict", `${known} has a call in this reply already.`);
    // A fork has its original's results, but not its subagents. A parent that is gone was this one, renamed with no host.
    const owner = peekSaved(folderOf(places, known)).kin?.parent;
    if (owner === parent || (owner && !conversationExists(places, owner))) return { id: known, isNew: false };
  }
  if (known)
    throw new Refusal(
      "missing",
      `${known} was deleted, is on another machine, or is another conversation's. Give a new name.`,
    );

  const stem = Buffer.from(parent)
    .subarray(0, LONGEST_PARENT_BYTES)
    .toString()
    .replace(/\ufffd$/, "");
  const slug = (name?.toLowerCase().match(/[a-z\d]+/g) ?? []).join("-").slice(0, LONGEST_NAME);
  for (let count = 1; ; count++) {
    const id = slug === "" ? `${stem}-sub${count}` : `${stem}-${slug}${count > 1 ? `-${count}` : ""}`;
    const isTaken = [...busy, ...earlier].some((other) => other.id === id) || existsSync(folderOf(places, id));
    if (!isTaken) return { id, isNew: true };
  }
}
