import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { readBytes } from "../../config/read.ts";
import type { Site } from "../../config/site.ts";
import { replaceFile } from "../../config/write.ts";
import { oidOf } from "../../snapshots/files.ts";
import { storeNameOf } from "../../snapshots/store.ts";
import type { RawPath } from "../../store/ledger.ts";
import { versionAt } from "./disk.ts";
import { moveLimits } from "./limits.ts";
import { BYTES, Contents, type Parcel } from "./parcel.ts";

/** How the work stood in a parcel that left a folder or came to it. */
export type Base = Pick<Parcel, "id" | "lineage" | "branch" | "commit" | "staged" | "changed" | "contents"> & {
  /** Tells the folder, and its `.git`, from later ones of the same name. */
  births: (string | null)[];
};

const LONGEST_LINEAGE = 200;

/**
 * The bases of one folder. A base counts for a move only if both sides know its id, so one that was noted for a move
 * that then failed never does.
 */
export class Bases {
  readonly #root: string;
  readonly #folder: string;

  constructor({ places }: Site, root: string) {
    this.#root = root;
    this.#folder = join(places.data, "segue", "moved-work", storeNameOf(root));
  }

  get lineage(): string[] {
    const latest = this.#stems()[0];
    return (latest && this.#read(latest)?.lineage) || [];
  }

  /** The latest that work of this lineage has come through. */
  sharedWith(lineage: string[]): Base | null {
    const stems = this.#stems();
    for (const id of lineage.toReversed()) {
      const stem = stems.find((each) => each.endsWith(id));
      if (stem) return this.#read(stem);
    }
    return null;
  }

  contentsOf({ id, contents }: Base): Contents {
    return new Contents(join(this.#folder, `${this.#stems().find((stem) => stem.endsWith(id))}.bytes`), contents);
  }

  /** Can be repeated. */
  async add(parcel: Parcel, packed: string): Promise<void> {
    const { id, branch, commit, staged, changed } = parcel;
    const stems = this.#stems();
    if (stems.some((stem) => stem.endsWith(id))) return;
    const texts = await this.#textsOf(parcel, packed);
    const base: Base = {
      ...{ id, branch, commit, staged, changed },
      lineage: [...new Set([...this.lineage, ...parcel.lineage, id].reverse())].slice(0, LONGEST_LINEAGE).reverse(),
      contents: [...texts].map(([oid, bytes]) => [oid, bytes.length]),
      births: this.#births(),
    };
    const stem = `${`${Number.parseInt(stems[0] ?? "0", 10) + 1}`.padStart(8, "0")}-${id}`;
    replaceFile(join(this.#folder, `${stem}.bytes`), Buffer.concat([...texts.values()]), { sync: false });
    replaceFile(join(this.#folder, `${stem}.json`), JSON.stringify(base));
    for (const old of stems.slice(moveLimits.bases - 1))
      for (const ending of ["json", "bytes"]) rmSync(join(this.#folder, `${old}.${ending}`), { force: true });
  }

  /** For a folder that begins anew. */
  forget(): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** The content that a later merge may need. What the other side had already is not in the parcel. */
  async #textsOf(parcel: Parcel, packed: string): Promise<Map<string, Buffer>> {
    const sent = new Contents(join(packed, BYTES), parcel.contents);
    const last = this.sharedWith(parcel.lineage);
    const earlier = last && this.contentsOf(last);
    const texts = new Map<string, Buffer>();
    let room = moveLimits.baseBytes;
    for (const [path, version] of parcel.changed) {
      if (version === null) continue;
      const oid = oidOf(version);
      const bytes =
        (await sent.bytes(oid)) ??
        (await earlier?.bytes(oid).catch(() => undefined)) ??
        (await smallFileAt(this.#root, path, oid));
      if (!bytes || bytes.includes(0) || bytes.length > room) continue;
      texts.set(oid, bytes);
      room -= bytes.length;
    }
    return texts;
  }

  /** The latest first. */
  #stems(): string[] {
    const names = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    return names.flatMap((name) => /^(\d+-\w+)\.json$/.exec(name)?.[1] ?? []).sort((a, b) => (a < b ? 1 : -1));
  }

  #read(stem: string): Base | null {
    const base: Base = JSON.parse(readBytes(join(this.#folder, `${stem}.json`)).toString());
    return this.#births().every((birth, at) => [birth, null].includes(base.births[at] ?? null)) ? base : null;
  }

  #births(): Base["births"] {
    return [this.#root, join(this.#root, ".git")].map((path) => {
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats ? `${stats.ino} ${stats.birthtimeMs}` : null;
    });
  }
}

/** A file's bytes, if they are these and few enough to merge. */
export async function smallFileAt(root: string, path: RawPath, oid: string): Promise<Buffer | undefined> {
  const pieces: Buffer[] = [];
  let size = 0;
  const version = await versionAt(root, path, (piece) => {
    size += piece.length;
    if (size > moveLimits.merged) throw new Error("too large");
    pieces.push(piece);
  }).catch(() => null);
  return version && oidOf(version) === oid ? Buffer.concat(pieces) : undefined;
}
