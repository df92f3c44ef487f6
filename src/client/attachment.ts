import { isInside } from "../config/paths.ts";
import type { Places } from "../config/places.ts";
import { readBytes } from "../config/read.ts";
import { limits } from "../protocol/limits.ts";
import { Refusal } from "../protocol/refusal.ts";
import { attachmentPath } from "../store/attachments.ts";
import { folderOf } from "../store/ids.ts";
import { configOf } from "../store/list.ts";
import { readMessages } from "../store/pieces.ts";
import { inSlices } from "../store/steps.ts";

/** The file at a place in a message. `fallback` is the workspace of a conversation that names none. */
export async function readAttachment(
  places: Places,
  id: string,
  message: number,
  file: number,
  fallback?: string,
): Promise<{ bytes: Buffer<ArrayBuffer>; name: string }> {
  const folder = folderOf(places, id);
  const holder = (await inSlices(readMessages(folder)))[message];
  const name = holder?.files?.[file];
  const path = holder && name && attachmentPath(folder, holder, name);
  const workspace = configOf(places, id).workspace ?? fallback ?? folder;
  // A log can name any path.
  if (!name || !path || !(isInside(folder, path) || isInside(workspace, path))) {
    throw new Refusal("missing", "That attachment is not in the conversation's folder or its workspace.");
  }
  return { bytes: readBytes(path, limits.attachment), name };
}
