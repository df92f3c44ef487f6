import { closeSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { readBytes } from "../../config/read.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { fromRaw } from "../../snapshots/files.ts";
import type { RawPath } from "../../store/ledger.ts";
import { readPieces } from "./disk.ts";
import { moveLimits } from "./limits.ts";
import { portableUrl } from "./remotes.ts";

// What the two machines say to each other. Each side parses what it gets.

/** The files of a parcel: its list, a git pack, and the exact bytes of files, one after another. */
export const LIST = "work.json";
export const PACK = "work.pack";
export const BYTES = "work.bytes";

/** macOS passes over these characters in a name. */
const UNSEEN = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

export function isSafePath(path: RawPath): boolean {
  const isSafe = (name: string): boolean => !/^(\.{0,2}|\.git)$/i.test(fromRaw(name).replace(UNSEEN, ""));
  return !/[\0\u0100-\uffff]/.test(path) && path.split("/").every(isSafe);
}

export const isRefName = (name: string): boolean =>
  !/^$|^[-/.]|[\p{Cc} ~^:?*[\\\ufffd]|\.\.|@\{|\/[/.]|[/.]$|\.lock(\/|$)|^(HEAD|@)$/u.test(name);

const oid = z.string().check(z.regex(/^[0-9a-f]{40}$/));
const id = z.string().check(z.regex(/^[0-9a-f]{16}$/));
const path = z.string().check(z.refine(isSafePath));
const refName = z.string().check(z.refine(isRefName));
const fileVersion = z.string().check(z.regex(/^(100[0-7]{3}|120000) [0-9a-f]{40}$/));
const indexVersion = z.string().check(z.regex(/^(100644|100755|120000|160000) [0-9a-f]{40}$/));
const remotes = z.array(z.tuple([refName, z.string().check(z.refine((url) => portableUrl(url) === url))]));

const offer = z.object({
  root: z.string(),
  below: z.string(),
  isRepository: z.boolean(),
  /** A sample of the branch's history, dense at its tip. */
  commits: z.array(oid),
  remotes,
  /** The moves that this work has come through, the latest last. */
  lineage: z.array(id),
});

const need = z.object({
  commits: z.array(oid),
  shallow: z.array(oid),
  /** Files that are there, each with the id of its content. */
  files: z.array(z.tuple([z.string(), z.string()])),
  /** The git filters that are set up there. */
  filters: z.array(z.string()),
});

const parcel = z.object({
  id,
  lineage: z.array(id),
  below: z.union([z.literal(""), path]),
  isRepository: z.boolean(),
  branch: z.nullable(refName),
  commit: z.nullable(oid),
  upstream: z.nullable(z.object({ remote: refName, branch: refName, commit: z.nullable(oid) })),
  remotes,
  shallow: z.array(oid),
  /** How the index differs from the commit, and the files from the index. */
  staged: z.array(z.tuple([path, z.nullable(indexVersion)])),
  changed: z.array(z.tuple([path, z.nullable(fileVersion)])),
  /** Unchanged files as their filter, such as LFS, has made them. */
  filtered: z.array(z.tuple([path, fileVersion])),
  /** What is at the source and does not travel, so is not to be taken for deleted. A folder stands for all in it. */
  withheld: z.array(z.string()),
  /** The id and size of each part of the file of bytes. */
  contents: z.array(z.tuple([oid, z.int().check(z.gte(0), z.lte(moveLimits.file))])),
});

export type Offer = z.infer<typeof offer>;
export type Need = z.infer<typeof need>;
export type Parcel = z.infer<typeof parcel>;

export interface Manifest {
  /** The names of the files that were written, and their size together. */
  files: string[];
  bytes: number;
  travels: string[];
  stays: string[];
}

export const damaged = (why: string): Refusal =>
  new Refusal("invalid", `The work did not arrive in good order: ${why}. Try the move again.`);

function parsed<Value>(schema: z.ZodMiniType<Value>, value: unknown): Value {
  const { data, error } = schema.safeParse(value);
  if (error) throw damaged(`${error.issues[0]?.path.join(".") || "its description"} is not valid`);
  return data;
}

export const parseOffer = (value: unknown): Offer => parsed(offer, value);
export const parseNeed = (value: unknown): Need => parsed(need, value);

export function readParcel(folder: string): Parcel {
  try {
    return parsed(parcel, JSON.parse(readBytes(join(folder, LIST), moveLimits.listing).toString()));
  } catch (error) {
    throw error instanceof SyntaxError ? damaged("its list is cut off") : error;
  }
}

/** A file of bytes, read by id. */
export class Contents {
  readonly #file: string;
  readonly #parts = new Map<string, { start: number; size: number }>();
  #end = 0;

  constructor(file: string, contents: Parcel["contents"]) {
    this.#file = file;
    for (const [oid, size] of contents) {
      this.#parts.set(oid, { start: this.#end, size });
      this.#end += size;
    }
  }

  get isWhole(): boolean {
    return statSync(this.#file, { throwIfNoEntry: false })?.size === this.#end;
  }

  sizeOf(oid: string): number | undefined {
    return this.#parts.get(oid)?.size;
  }

  /** `false` if it is not here. */
  async read(oid: string, take: (piece: Buffer) => void): Promise<boolean> {
    const part = this.#parts.get(oid);
    if (!part) return false;
    const descriptor = openSync(this.#file, "r");
    try {
      if ((await readPieces(descriptor, part.start, part.size, take)) === oid) return true;
      throw damaged("a file's content does not match its hash");
    } finally {
      closeSync(descriptor);
    }
  }

  /** Only what is small enough to merge. */
  async bytes(oid: string): Promise<Buffer | undefined> {
    const pieces: Buffer[] = [];
    const isSmall = (this.sizeOf(oid) ?? 0) <= moveLimits.merged;
    return isSmall && (await this.read(oid, (piece) => pieces.push(piece))) ? Buffer.concat(pieces) : undefined;
  }
}
