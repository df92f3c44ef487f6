import * as fs from "node:fs";
import { dirname } from "node:path";
import { readBytes } from "../../config/read.ts";
import { replaceFile, writing } from "../../config/write.ts";
import { LARGEST_EDIT } from "./text-file.ts";

/** Writes one of the user's files, keeping its mode, owner and links. */
export function writeWhole(place: string, text: string): void {
  writing(place, () => {
    const old = fs.statSync(place, { throwIfNoEntry: false });
    if (!old) {
      fs.mkdirSync(dirname(place), { recursive: true });
      replaceFile(place, text, { mode: 0o666 & ~process.umask() });
      return;
    }
    // A rename would get past a read-only mode, part the file from its other hard links, or take it from its owner.
    fs.accessSync(place, fs.constants.W_OK);
    if (old.nlink > 1 || !mayOwn(old)) {
      writeInPlace(place, text);
      return;
    }
    replaceFile(place, text);
    if (fs.statSync(place).gid !== old.gid) fs.chownSync(place, old.uid, old.gid);
  });
}

function mayOwn({ uid, gid }: fs.Stats): boolean {
  const user = process.geteuid?.();
  return user === 0 || (user === uid && process.getgroups?.().includes(gid) === true);
}

/** The file is cut to length last, so that on a full disk the old bytes still have their room. */
function writeInPlace(place: string, text: string): void {
  const overwrite = (bytes: Buffer): void => {
    fs.writeFileSync(place, bytes, { flag: "r+", flush: true });
    fs.truncateSync(place, bytes.length);
  };
  const old = readBytes(place, LARGEST_EDIT);
  try {
    overwrite(Buffer.from(text));
  } catch (error) {
    overwrite(old);
    throw error;
  }
}
