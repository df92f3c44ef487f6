// A tree of files as one JSON object, since git keeps no empty folder, private mode or repository inside its own.
import { createHash } from "node:crypto";
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";

/** As long as a sandbox's root in /tmp, so that the sizes and offsets which Segue stored stay true. */
const NEUTRAL_ROOT = "/example/of/a/computer";
const LONGEST_PLAIN = 20_000;

const sha256 = (text) => createHash("sha256").update(text).digest("hex");

/** Gives a function that puts one root in another's place, also in the names that are hashes of these paths below it. */
function relocator(from, to, paths) {
  const hashes = paths.map((path) => [from, to].map((root) => sha256(join(root, path))));
  const rehash = (name) => hashes.find(([old]) => old.startsWith(name))?.[1].slice(0, name.length) ?? name;
  return (text) => text.replaceAll(from, to).replace(/\b[0-9a-f]{16,64}\b/g, rehash);
}

/** Unlike Node's own recursion, this follows no link. */
const pathsIn = (root, below = "") =>
  readdirSync(join(root, below), { withFileTypes: true }).flatMap((entry) => {
    const path = join(below, entry.name);
    return entry.isDirectory() ? [path, ...pathsIn(root, path)] : [path];
  });

/** Each entry under `root` that `isKept`. `scrub` takes whatever else names the machine out of a text. */
export function pack(root, isKept, scrub) {
  const paths = pathsIn(root).filter(isKept).sort();
  const relocate = relocator(root, NEUTRAL_ROOT, paths);
  const entryOf = (file) => {
    const stats = lstatSync(file);
    if (stats.isSymbolicLink()) return { link: relocate(readlinkSync(file)) };
    const mode = (stats.mode & 0o777).toString(8);
    if (stats.isDirectory()) return { mode };
    const bytes = readFileSync(file);
    if (bytes.includes(0) || !Buffer.from(`${bytes}`).equals(bytes)) return { mode, base64: bytes.toString("base64") };
    const text = scrub(relocate(`${bytes}`));
    return text.length > LONGEST_PLAIN ? { mode, gzip: gzipSync(text).toString("base64") } : { mode, text };
  };
  return Object.fromEntries(paths.map((path) => [relocate(path), entryOf(join(root, path))]));
}

export function unpack(entries, root) {
  const relocate = relocator(NEUTRAL_ROOT, root, Object.keys(entries));
  for (const [path, { link, mode, text, gzip, base64 }] of Object.entries(entries)) {
    const file = join(root, relocate(path));
    if (link) symlinkSync(relocate(link), file);
    else if (base64) writeFileSync(file, base64, { mode, encoding: "base64" });
    else if (gzip) writeFileSync(file, relocate(`${gunzipSync(Buffer.from(gzip, "base64"))}`), { mode });
    else if (text !== undefined) writeFileSync(file, relocate(text), { mode });
    else mkdirSync(file, { mode, recursive: true });
  }
}
