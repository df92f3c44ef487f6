import { isUtf8 } from "node:buffer";
import { setImmediate as breathe } from "node:timers/promises";
import type { FileChange } from "../protocol/message.ts";
import type { Version } from "../store/ledger.ts";
import { compare } from "../tools/files/compare.ts";
import { shownPath } from "../tools/paths.ts";
import { LINK, modeOf, oidOf } from "./files.ts";
import { type Archive, type FileHistory, joined, storeOf } from "./history.ts";
import { oidsOf, without } from "./take-back.ts";

/** Past these, a file is listed with no diff. */
const LARGEST_COMPARED = 4 * 1024 * 1024;
const MOST_BYTES_COMPARED = 32 * 1024 * 1024;
const MOST_FILES_COMPARED = 500;
const LONGEST_DIFF = 500_000;
const LONGEST_IN_ALL = 4_000_000;

/** The agent's changes alone: from how each file would be without them to how the agent left it. */
export async function diffsOf(archive: Archive, files: FileHistory[], workspace: string): Promise<FileChange[]> {
  const diffs: FileChange[] = [];
  let [bytesLeft, textLeft] = [MOST_BYTES_COMPARED, LONGEST_IN_ALL];
  for (const name of new Set(files.map(({ store }) => store))) {
    const store = storeOf(archive, name);
    const made = new Map<string, Buffer>();
    const pairs: { file: FileHistory; before: Version; after: Version }[] = [];
    for (const file of files.filter((each) => each.store === name)) {
      const steps = joined(file);
      const [first, last] = [steps[0], steps.at(-1)];
      if (!first || !last) continue;
      const before = await without(steps, last.after, store, made);
      pairs.push({ file, before: before === undefined ? first.before : before, after: last.after });
    }
    const compared = pairs.slice(0, MOST_FILES_COMPARED).flatMap(oidsOf);
    const fits = ([, size]: [string, number]): boolean => {
      const isWithin = size <= Math.min(LARGEST_COMPARED, bytesLeft);
      if (isWithin) bytesLeft -= size;
      return isWithin;
    };
    const blobs = new Map([
      ...made,
      ...(await store.blobs([...(await store.sizes(compared))].filter(fits).map(([oid]) => oid))),
    ]);
    for (const { file, before, after } of pairs.filter((pair) => pair.before !== pair.after)) {
      const room = Math.min(LONGEST_DIFF, textLeft);
      const change = await diffOf(archive, shownPath(file.place, workspace), { before, after }, blobs, room);
      textLeft = Math.max(0, textLeft - change.diff.length);
      if (diffs.push(change) <= MOST_FILES_COMPARED) await breathe();
    }
  }
  return diffs;
}

async function diffOf(
  { programs }: Archive,
  path: string,
  { before, after }: { before: Version; after: Version },
  blobs: Map<string, Buffer>,
  room: number,
): Promise<FileChange> {
  const modes =
    before && after && modeOf(before) !== modeOf(after) ? `\\ ${kindOf(before)} became ${kindOf(after)}\n` : "";
  const noted = (note: string): FileChange => ({ path, added: 0, removed: 0, diff: note + modes });
  const what = before === null ? "new" : after === null ? "deleted" : "changed";
  if (before && after && oidOf(before) === oidOf(after)) return noted("");
  const contents = [before, after].map((version) => (version ? blobs.get(oidOf(version)) : null));
  if (contents.includes(undefined)) return noted(`\\ A ${what} file, too large or too old to compare\n`);
  if (contents.some((bytes) => bytes && (bytes.includes(0) || !isUtf8(bytes))))
    return noted(`\\ A ${what} binary file\n`);
  const [old = null, now = null] = [before, after].map((version, at) =>
    version ? (modeOf(version) === LINK ? `A link to ${contents[at]}\n` : `${contents[at]}`) : null,
  );
  const { added, removed, diffs } = await compare(programs, { path, before: old, after: now, limits: [room] });
  const unseen =
    added + removed > 0
      ? ""
      : what === "changed"
        ? "\\ Only line ends or a BOM changed\n"
        : `\\ A ${what} empty file\n`;
  return { path, added, removed, diff: diffs.join("") + unseen + modes };
}

function kindOf(version: string): string {
  return modeOf(version) === LINK ? "a link" : `mode ${modeOf(version).slice(-3)}`;
}
