import { createHash } from "node:crypto";
import { sha256 } from "@noble/hashes/sha2.js";

/** The first hex digits of a SHA-256. Stored names are made of these, so neither may change. */
export function shortHash(content: string | Uint8Array, digits = 16): string {
  return createHash("sha256").update(content).digest("hex").slice(0, digits);
}

/** A host asks for its own name's again and again. */
let last: { name: string; hash: string } | undefined;

/** `shortHash` for the few names that every start needs. In JavaScript they take less time than loading `node:crypto`. */
export function hashOfName(name: string): string {
  if (last?.name !== name) last = { name, hash: Buffer.from(sha256(Buffer.from(name))).toString("hex", 0, 8) };
  return last.hash;
}
