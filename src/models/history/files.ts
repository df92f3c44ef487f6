import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { fenced } from "../../protocol/fence.ts";
import type { Message } from "../../protocol/message.ts";
import { attachmentPath, imageMediaType } from "../../store/attachments.ts";
import type { Part } from "./prompt.ts";

const MOST_TEXT_BYTES = 200_000;

/** A message's files. One that cannot be sent becomes a line that says so. `imageBytes` is 0 if no image can. */
export function fileParts(message: Message, folder: string, imageBytes: number): Part[] {
  return (message.files ?? []).map((file): Part => {
    const leftOut = (why: string): Part => ({ kind: "text", text: `[The attachment ${file} is left out: ${why}.]` });
    const mediaType = imageMediaType(file);
    if (mediaType && imageBytes === 0) return leftOut("this model cannot be shown it");
    const bytes = bytesOf(message, folder, file);
    if (!bytes) return leftOut("it cannot be read");
    if (bytes.length > (mediaType ? imageBytes : MOST_TEXT_BYTES)) return leftOut("it is too large to send whole");
    if (mediaType) return { kind: "image", mediaType, base64: bytes.toString("base64") };
    if (!isUtf8(bytes) || bytes.includes(0)) return leftOut("it is neither UTF-8 text nor an image");
    return { kind: "text", text: fenced(file, new TextDecoder().decode(bytes).replaceAll("\r\n", "\n").trimEnd(), 4) };
  });
}

function bytesOf(message: Message, folder: string, file: string): Buffer | null {
  try {
    const path = attachmentPath(folder, message, file);
    return path ? readFileSync(path) : null;
  } catch {
    return null;
  }
}
