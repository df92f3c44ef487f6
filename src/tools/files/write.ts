import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { newId } from "../../protocol/id.ts";

/** Replaces a file in one step, keeping its mode and owner. `place` is a real place, so links to it stay. */
export function writeWhole(place: string, text: string, newMode = 0o666): void {
  const old = fs.statSync(place, { throwIfNoEntry: false });
  if (old) fs.accessSync(place, fs.constants.W_OK);
  else fs.mkdirSync(dirname(place), { recursive: true });
  // A rename would part the file from its other hard links, or take it from its owner.
  if (old && (old.nlink > 1 || !mayOwn(old))) {
    writeInPlace(place, text);
    return;
  }
  const temporary = join(dirname(place), `.segue-${newId()}.tmp`);
  try {
    withFile(fs.openSync(temporary, "wx", old ? 0o600 : newMode), (descriptor) => {
      fs.writeFileSync(descriptor, text);
      if (!old) return;
      fs.fchownSync(descriptor, old.uid, old.gid);
      fs.fchmodSync(descriptor, old.mode);
    });
    fs.renameSync(temporary, place);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

function mayOwn({ uid, gid }: fs.Stats): boolean {
  const user = process.geteuid?.();
  return user === 0 || (user === uid && process.getgroups?.().includes(gid) === true);
}

/** The file is cut to length last, so that on a full disk the old bytes still have their room. */
function writeInPlace(place: string, text: string): void {
  const overwrite = (bytes: Buffer): void =>
    withFile(fs.openSync(place, "r+"), (descriptor) => {
      fs.writeFileSync(descriptor, bytes);
      fs.ftruncateSync(descriptor, bytes.length);
    });
  const old = fs.readFileSync(place);
  try {
    overwrite(Buffer.from(text));
  } catch (error) {
    overwrite(old);
    throw error;
  }
}

function withFile(descriptor: number, write: (descriptor: number) => void): void {
  try {
    write(descriptor);
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
