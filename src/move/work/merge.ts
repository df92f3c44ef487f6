import { blobId, LINK, modeOf, oidOf } from "../../snapshots/files.ts";
import { mergeThreeWays } from "../../snapshots/merge.ts";
import type { RawPath, Version } from "../../store/ledger.ts";
import { smallFileAt } from "./bases.ts";
import { pace } from "./disk.ts";
import type { Git } from "./git.ts";
import { moveLimits } from "./limits.ts";
import type { Contents } from "./parcel.ts";
import { difference, type Files, overlaid } from "./status.ts";

/** The search for a diff holds up the process. */
const LONGEST_DIFF_MS = 200;

/** Merges sets of files three ways, and gathers what it merged and what clashed. */
export class Merger {
  readonly merged = new Set<RawPath>();
  readonly clashes = new Set<RawPath>();
  /** The content that came of merges, by its id. */
  readonly made = new Map<string, Buffer>();
  readonly #git: Git;
  readonly #root: string;
  readonly #sources: Contents[];

  constructor(git: Git, root: string, sources: Contents[]) {
    this.#git = git;
    this.#root = root;
    this.#sources = sources;
  }

  async merge(kind: "index" | "files", base: Files, ours: Files, theirs: Files): Promise<Files> {
    const changes: [RawPath, Version][] = [];
    for (const [path, version] of await difference(base, theirs)) {
      await pace();
      const result = await this.#one(kind, path, base.get(path) ?? null, ours.get(path) ?? null, version);
      if (result === undefined) this.clashes.add(path);
      else changes.push([path, result]);
    }
    return overlaid(ours, changes);
  }

  async #one(kind: string, path: RawPath, base: Version, ours: Version, theirs: Version): Promise<Version | undefined> {
    if (ours === base || ours === theirs) return theirs;
    // Committing a file turns its exact mode into git's, which is no edit.
    if (isAlike(ours, base) && (theirs === null || modeOf(theirs) === LINK)) return theirs;
    if (isAlike(theirs, base) && (ours === null || modeOf(ours) === LINK)) return ours;
    if (!ours?.startsWith("100") || !theirs?.startsWith("100")) return undefined;
    if (!base?.startsWith("100")) return oidOf(ours) === oidOf(theirs) ? theirs : undefined;
    const mode = modeOf(
      modeOf(ours) === modeOf(base) || (isAlike(ours, base) && !isAlike(theirs, base)) ? theirs : ours,
    );
    const oids = [base, ours, theirs].map(oidOf);
    if (oids[0] === oids[1] || oids[1] === oids[2]) return `${mode} ${oids[2]}`;
    if (oids[0] === oids[2]) return `${mode} ${oids[1]}`;
    const [old, own, other] = await Promise.all(oids.map((oid) => this.#bytes(kind, path, oid)));
    const bytes = old && own && other && mergeThreeWays(old, own, other, LONGEST_DIFF_MS);
    if (!bytes) return undefined;
    this.merged.add(path);
    this.made.set(blobId(bytes), bytes);
    return `${mode} ${blobId(bytes)}`;
  }

  async #bytes(kind: string, path: RawPath, oid: string): Promise<Buffer | undefined> {
    let bytes = this.made.get(oid);
    for (const source of this.#sources) bytes ??= await source.bytes(oid).catch(() => undefined);
    return bytes ?? (await smallFileAt(this.#root, path, oid)) ?? this.#stored(kind, path, oid);
  }

  /** A file's content is taken with the line ends that it would have here. */
  async #stored(kind: string, path: RawPath, oid: string): Promise<Buffer | undefined> {
    const isConverted = kind === "files" && !/^\s|[\r\n]/.test(path);
    const pieces: Buffer[] = [];
    let size = 0;
    const onOutput = (piece: Buffer): void => {
      size += piece.length;
      if (size > moveLimits.merged) throw new Error("too large");
      pieces.push(piece);
    };
    const isRead = await this.#git
      .bytes(["cat-file", "--batch", ...(isConverted ? ["--filters"] : [])], {
        input: isConverted ? `${oid} ${path}\n` : `${oid}\n`,
        onOutput,
      })
      .catch(() => false);
    const all = Buffer.concat(pieces);
    return isRead && all.toString("latin1", 40, 46) === " blob " ? all.subarray(all.indexOf("\n") + 1, -1) : undefined;
  }
}

/** Whether git would see no difference between two files. */
export function isAlike(one: Version | undefined, other: Version | undefined): boolean {
  const asInGit = (version: Version | undefined): string | undefined =>
    version?.replace(/^100([0-7])../, (_, owner) => (Number(owner) % 2 ? "100755" : "100644"));
  return asInGit(one) === asInGit(other);
}
