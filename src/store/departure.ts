import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { child } from "../config/paths.ts";
import type { Places } from "../config/places.ts";
import { readBytes } from "../config/read.ts";
import { replaceFile } from "../config/write.ts";
import { newId } from "../protocol/id.ts";
import { type Departure, Moved } from "../protocol/machines.ts";
import type { Held } from "../protocol/moves.ts";
import { Refusal } from "../protocol/refusal.ts";
import { conversationExists, folderOf } from "./ids.ts";

export const DEPARTURE_FILE = "segue-moved.json";

/** What a machine keeps of a conversation that is on its way to it. */
export interface Stage {
  move: string;
  from: { id: string; hostname: string };
  origin: string;
  /** The top of the work. */
  folder: string;
  workspace: string;
}

export const ARRIVAL_FILE = "segue-arrival.json";

/** For the first host of a conversation that has arrived. `left` is its workspace on the machine `from`. */
export interface Arrival extends Held {
  move: string;
  from: string;
  left: string;
  notes: string[];
}

const readJson = <Value>(file: string): Value | null => (existsSync(file) ? JSON.parse(`${readBytes(file)}`) : null);

export const readDeparture = (folder: string): Departure | null => readJson(child(folder, DEPARTURE_FILE));

/** Beside the conversations, so that one rename brings it among them. */
export const stageFolder = (places: Places, id: string): string => child(places.logs, `.segue-arriving/${id}`);
export const stageFile = (places: Places, id: string): string => child(stageFolder(places, id), "ready.json");

/** `null` unless all of the conversation is there, and checked. */
export const readStage = (places: Places, id: string): Stage | null => readJson(stageFile(places, id));

/** Refuses a conversation that another machine owns, or may own. */
export function requireOwned(places: Places, id: string): void {
  const folder = folderOf(places, id);
  const departure = readDeparture(folder);
  if (departure) throw new Moved(id, departure);
  const stage = conversationExists(places, id) ? null : readStage(places, id);
  if (!stage) return;
  const cure = `Open it there, which finishes the move if it was made. If it is still there, remove ${stageFolder(places, id)}.`;
  throw new Refusal("conflict", `${id} was on its way here from ${stage.from.hostname}. ${cure}`);
}

export const machineIdFile = ({ data }: Places): string => join(data, "segue", "machine-id");

/** Tells this machine from others, whatever they are called. */
export function machineIdentity(places: Places): Stage["from"] {
  const file = machineIdFile(places);
  if (!existsSync(file)) replaceFile(file, newId());
  return { id: `${readBytes(file)}`.trim(), hostname: hostname() };
}
