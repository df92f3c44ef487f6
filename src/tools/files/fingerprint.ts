import { createHash } from "node:crypto";
import { readBounded } from "../../config/read.ts";
import { LARGEST_EDIT } from "./text-file.ts";

export function fingerprint(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("hex").slice(0, 16);
}

/** None for what the file tools could not write over. */
export function fingerprintOfFile(place: string): string | undefined {
  try {
    return fingerprint(readBounded(place, LARGEST_EDIT));
  } catch {
    return undefined;
  }
}
