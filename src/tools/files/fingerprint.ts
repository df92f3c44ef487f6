import { createHash } from "node:crypto";
import { shortHash } from "../../config/hash.ts";
import { readBounded } from "../../config/read.ts";
import type { Steps } from "../../store/steps.ts";
import { LARGEST_EDIT } from "./text-file.ts";

const PIECE_BYTES = 512 * 1024;

export function fingerprint(content: string | Buffer): string {
  return shortHash(content);
}

/** `fingerprint`, for a text that may be long. */
export function* fingerprinting(text: string): Steps<string> {
  const [hash, bytes] = [createHash("sha256"), Buffer.from(text)];
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    hash.update(bytes.subarray(at, at + PIECE_BYTES));
    yield;
  }
  return hash.digest("hex").slice(0, 16);
}

/** None for what the file tools could not write over. */
export function fingerprintOfFile(place: string): string | undefined {
  try {
    return fingerprint(readBounded(place, LARGEST_EDIT));
  } catch {
    return undefined;
  }
}
