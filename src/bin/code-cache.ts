import { readdirSync, readFileSync, renameSync, rmSync, type Stats, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { openPrivateFolder } from "../config/private-folder.ts";

/** V8's compiled code for a bundle: the functions that ran in each of these uses of it. */
export interface CachedCode {
  uses: string[];
  data: Buffer;
}

const KEPT_MS = 7 * 24 * 60 * 60 * 1000;
const CHECKSUM_BYTES = 4;
/** V8 first copies data that does not begin at a multiple of this. */
const ALIGNMENT = 8;

/**
 * One bundle's cache file: a checksum of the rest, a line of JSON, and V8's data. V8 itself checks only the source's
 * length, and may crash on damaged data. Nothing here throws, since a cache that fails only costs time.
 */
export class CodeCache {
  readonly #folder: string;
  readonly #file: string;
  readonly #build: string;

  /** A new build of the bundle takes over the file. Another install, Node or `variant` gets its own. */
  constructor(folder: string, bundle: string, variant = "", { ino, size, ctimeMs }: Stats = statSync(bundle)) {
    this.#folder = folder;
    this.#file = join(
      folder,
      `${basename(bundle, ".cjs")}-${checksum(bundle + variant).toString(16)}-${process.version}`,
    );
    this.#build = `${ino} ${size} ${ctimeMs}`;
  }

  read(): CachedCode | null {
    try {
      openPrivateFolder(this.#folder);
      const bytes = readFileSync(this.#file);
      const body = bytes.subarray(CHECKSUM_BYTES);
      if (bytes.readUInt32LE() !== checksum(body)) return null;
      const lineEnd = body.indexOf("\n");
      const { build, uses } = JSON.parse(body.toString("utf8", 0, lineEnd));
      return build === this.#build ? { uses, data: body.subarray(lineEnd + 1) } : null;
    } catch {
      return null;
    }
  }

  write({ uses, data }: CachedCode): void {
    const json = JSON.stringify({ build: this.#build, uses });
    const line = `${json}${" ".repeat(ALIGNMENT - ((CHECKSUM_BYTES + json.length + 1) % ALIGNMENT))}\n`;
    const bytes = Buffer.concat([Buffer.alloc(CHECKSUM_BYTES), Buffer.from(line), data]);
    bytes.writeUInt32LE(checksum(bytes.subarray(CHECKSUM_BYTES)));
    const temporary = `${this.#file}.${process.pid}`;
    try {
      for (const name of readdirSync(openPrivateFolder(this.#folder))) removeIfOld(join(this.#folder, name));
      try {
        writeFileSync(temporary, bytes, { mode: 0o600 });
        renameSync(temporary, this.#file);
      } finally {
        rmSync(temporary, { force: true });
      }
    } catch {
      // The next run tries again.
    }
  }
}

function removeIfOld(file: string): void {
  const stat = statSync(file, { throwIfNoEntry: false });
  if (stat && stat.mtimeMs < Date.now() - KEPT_MS) rmSync(file, { force: true });
}

/** zlib is not imported at the top, where `--version` would pay for it. */
function checksum(data: string | Buffer): number {
  return process.getBuiltinModule("node:zlib").crc32(data);
}
