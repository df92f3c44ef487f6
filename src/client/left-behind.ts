import type { Places } from "../config/places.ts";
import { nameOf } from "../protocol/machines.ts";
import { readDeparture } from "../store/departure.ts";
import { faultOfId, folderOf } from "../store/ids.ts";
import { peekSaved } from "../store/saved.ts";

/** The machine that a conversation of this one has moved to. */
export function movedTo(places: Places, id: string): string | null {
  const departure = faultOfId(id) ? null : readDeparture(folderOf(places, id));
  return departure && nameOf(departure.to);
}

/** Whether this is a subagent that stayed here when its parent moved. */
export function isLeftBehind(places: Places, id: string): boolean {
  const parent = faultOfId(id) ? undefined : peekSaved(folderOf(places, id)).kin?.parent;
  return parent !== undefined && movedTo(places, parent) !== null;
}
