import { isUtf8 } from "node:buffer";
import { imageDimensionsFromData } from "image-dimensions";
import { readBounded } from "../../config/read.ts";
import { fenced } from "../../protocol/fence.ts";
import { limits } from "../../protocol/limits.ts";
import type { Message } from "../../protocol/message.ts";
import { attachmentPath } from "../../store/attachments.ts";
import type { Part } from "./prompt.ts";

const MOST_TEXT_BYTES = 200_000;
const IMAGE_TYPES = ["png", "jpeg", "gif", "webp"];

/** A message's files, each known by its bytes and not its name. One that cannot be sent becomes a line that says so. */
export function fileParts(message: Message, folder: string, showsImages: boolean): Part[] {
  return (message.files ?? []).map((file): Part => {
    const bytes = bytesOf(message, folder, file);
    if (!bytes) return leftOut(file, "it cannot be read");
    const image = imageDimensionsFromData(bytes);
    if (image && !showsImages) return leftOut(file, "this model cannot be shown it");
    if (image && !IMAGE_TYPES.includes(image.type)) return leftOut(file, `models take no ${image.type} images`);
    if (image) {
      const [id, side] = [`${bytes.length}:${file}`, Math.max(image.width, image.height)];
      return { kind: "image", file, id, mediaType: `image/${image.type}`, side, base64: bytes.toString("base64") };
    }
    if (bytes.length > MOST_TEXT_BYTES) return leftOut(file, "it is too large to send whole");
    if (!isUtf8(bytes) || bytes.includes(0)) return leftOut(file, "it is neither UTF-8 text nor an image");
    return { kind: "text", text: fenced(file, new TextDecoder().decode(bytes).replaceAll("\r\n", "\n").trimEnd(), 4) };
  });
}

export function leftOut(file: string, why: string): Part {
  return { kind: "text", text: `[The attachment ${file} is left out: ${why}.]` };
}

function bytesOf(message: Message, folder: string, file: string): Buffer | null {
  try {
    const path = attachmentPath(folder, message, file);
    return path ? readBounded(path, limits.attachment) : null;
  } catch {
    return null;
  }
}
