import { existsSync, statSync } from "node:fs";
import { basename, extname, join, resolve } from "node:path";
import { shortHash } from "../config/hash.ts";
import { readBytes } from "../config/read.ts";
import { replaceFile } from "../config/write.ts";
import { limits, refuseOver } from "../protocol/limits.ts";
import type { Message } from "../protocol/message.ts";
import { Refusal } from "../protocol/refusal.ts";
import { freePath } from "./disk.ts";

const IMAGE_TYPES: Record<string, string> = {
  ".png": "image/png",
  ".jpg": "image/jpeg",
  ".jpeg": "image/jpeg",
  ".gif": "image/gif",
  ".webp": "image/webp",
};

/** Only the kinds that models accept. */
export function imageMediaType(path: string): string | null {
  return IMAGE_TYPES[extname(path).toLowerCase()] ?? null;
}

/** The copy made when the message was sent, else the file itself if it is still there and within the limit. */
export function attachmentPath(folder: string, { file_hashes: hashes = {} }: Message, file: string): string | null {
  // gptme may key the hash by a relative path.
  const hash = hashes[file] ?? Object.entries(hashes).find(([key]) => file.endsWith(`/${key}`))?.[1];
  const copy = /^[\da-f]+$/.test(`${hash}`) ? [copyPath(folder, `${hash}`, file)] : [];
  const fits = (path: string): boolean =>
    existsSync(path) && statSync(path).isFile() && statSync(path).size <= limits.attachment;
  return [...copy, resolve(folder, file)].find(fits) ?? null;
}

/** Copies a file into the conversation, and returns its hash. */
export function keepCopy(folder: string, path: string): string {
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!stat?.isFile()) throw new Refusal("missing", `The attachment ${path} is not a file.`);
  refuseOver(limits.attachment, stat.size, path);
  const bytes = readBytes(path, limits.attachment);
  const hash = shortHash(bytes);
  if (!existsSync(copyPath(folder, hash, path))) replaceFile(copyPath(folder, hash, path), bytes);
  return hash;
}

export function saveUpload(folder: string, name: string, bytes: Buffer): string {
  refuseOver(limits.attachment, bytes.length, name);
  // Sixty characters of any script, and a count, fit in a file's name.
  const plain =
    [...basename(name)]
      .slice(-60)
      .join("")
      .replace(/[^\p{L}\p{M}\p{N}._ -]|^\./gu, "_") || "file";
  const path = freePath(join(folder, "attachments"), (count) => (count === 0 ? plain : `${count}-${plain}`));
  replaceFile(path, bytes);
  return path;
}

function copyPath(folder: string, hash: string, file: string): string {
  return join(folder, "files", hash + extname(file));
}
