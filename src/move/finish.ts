import { existsSync, lstatSync, renameSync, rmdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { readBytes } from "../config/read.ts";
import type { Site } from "../config/site.ts";
import { replaceFile, syncFolder, writing } from "../config/write.ts";
import { isRefusal } from "../protocol/refusal.ts";
import { ARRIVAL_FILE, type Arrival, readStage, type Stage, stageFile, stageFolder } from "../store/departure.ts";
import { folderOf } from "../store/ids.ts";
import { orElse } from "../store/list.ts";
import { FolderLock } from "../store/lock.ts";
import { restoreKeys } from "./keys.ts";
import { PARTS, STAYS_IN_FOLDER } from "./parts.ts";
import { unpackPastChanges } from "./past-changes.ts";
import { applyWork } from "./work/index.ts";

const LOCK_AGAIN_MS = 50;

/** Brings a committed move to its end. It can be cut anywhere and run again, and several views may ask at once. */
export async function finish(site: Site, conversation: string, move: string): Promise<void> {
  const { places } = site;
  const stages = stageFolder(places, conversation);
  const due = (): Stage | null => [readStage(places, conversation)].find((stage) => stage?.move === move) ?? null;
  let lock: FolderLock | undefined;
  while (!lock && due()) {
    try {
      lock = new FolderLock(stages);
    } catch (error) {
      if (due() && !isRefusal(error, "locked")) throw error;
      await delay(LOCK_AGAIN_MS);
    }
  }
  try {
    const stage = due();
    if (!stage) return;
    await bringIn(site, join(stages, move), folderOf(places, conversation), stage);
    rmSync(stageFile(places, conversation));
    await rm(stages, { recursive: true, force: true });
    orElse(undefined, () => rmdirSync(dirname(stages)));
  } finally {
    lock?.release();
  }
}

async function bringIn(site: Site, parcel: string, home: string, { folder, workspace }: Stage): Promise<void> {
  const [staged, left, applied] = [PARTS.conversation, "left", "applied"].map((name) => join(parcel, name)) as [
    string,
    string,
    string,
  ];
  if (!existsSync(staged)) return;
  if (!existsSync(applied)) {
    const notes = await applyWork(site, join(parcel, PARTS.work), folder);
    await unpackPastChanges(site, workspace, join(parcel, PARTS.pastChanges)).catch(() =>
      notes.push("/rewind cannot take back what was changed before the move."),
    );
    const arrival: Arrival = JSON.parse(`${readBytes(join(staged, ARRIVAL_FILE))}`);
    replaceFile(
      join(staged, ARRIVAL_FILE),
      JSON.stringify({ ...arrival, notes: [...new Set([...arrival.notes, ...notes])] }),
    );
    replaceFile(applied, "");
  }
  writing(home, () => {
    if (existsSync(home)) renameSync(home, left);
    if (existsSync(left)) restoreKeys(left, staged);
    for (const name of STAYS_IN_FOLDER) {
      const kept = lstatSync(join(left, name), { throwIfNoEntry: false });
      if (!kept || kept.isSymbolicLink()) continue;
      rmSync(join(staged, name), { force: true });
      renameSync(join(left, name), join(staged, name));
    }
    renameSync(staged, home);
    syncFolder(dirname(home));
  });
}
