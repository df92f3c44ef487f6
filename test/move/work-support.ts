import { execFileSync } from "node:child_process";
import {
  chmodSync,
  cpSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { findPlaces } from "../../src/config/places.ts";
import { applyWork, assessWork, checkWork, describeWork, noteLeft, packWork } from "../../src/move/work/index.ts";

const GIT_CONFIG = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n";
const overWire = (value) => JSON.parse(JSON.stringify(value));

/** A home of its own, with a place for the project. */
export function machine() {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "segue-work-")));
  const env = { HOME: home, PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const site = { places: findPlaces(env), env, cwd: home, programs: home };
  const root = join(home, "project");
  writeFileSync(join(home, ".gitconfig"), GIT_CONFIG);
  onTestFinished(() => {
    for (const folder of [site.places.runtime, home]) rmSync(folder, { recursive: true, force: true });
  });
  const self = {
    home,
    site,
    root,
    sh(script) {
      mkdirSync(self.root, { recursive: true });
      return execFileSync("sh", ["-ec", script], { cwd: self.root, env, stdio: "pipe" }).toString();
    },
    write(path, content, mode?) {
      mkdirSync(dirname(join(self.root, path)), { recursive: true });
      writeFileSync(join(self.root, path), content);
      if (mode) chmodSync(join(self.root, path), mode);
    },
    read: (path) => readFileSync(join(self.root, path), "utf8"),
    files: (withGit = false) => filesIn(self.root, withGit),
    /** All that git says about the checkout. */
    state: () => self.sh("git --no-optional-locks status --porcelain=v2 --branch -uall; git ls-files --stage"),
  };
  return self;
}

function filesIn(root, withGit, below = "", found = {}) {
  const at = (path) => Buffer.from(`${root}/${path}`, "latin1");
  for (const name of readdirSync(at(below), "latin1")) {
    const [path, stats] = [below + name, lstatSync(at(below + name))];
    if (name === ".git" && !withGit) continue;
    if (stats.isDirectory()) filesIn(root, withGit, `${path}/`, found);
    else if (stats.isSymbolicLink()) found[path] = `-> ${readlinkSync(at(path))}`;
    else found[path] = `${(stats.mode & 0o777).toString(8)} ${readFileSync(at(path), "latin1")}`;
  }
  return found;
}

export const TEXT = [..."123456789"].map((line) => `line ${line}\n`).join("");

/** A repository with one commit, and a second machine that has a clone of it unless told otherwise. */
export function pair({ clone = true } = {}) {
  const [here, there] = [machine(), machine()];
  for (const name of ["a.txt", "b.txt", "src/c.txt"]) here.write(name, TEXT);
  here.write(".gitignore", "*.log\n");
  here.sh("git init -q; git add .; git commit -qm first");
  if (clone) there.sh(`git clone -q ${here.root} .; git remote remove origin`);
  return [here, there];
}

export async function pack(from, to, workspace = from.root) {
  const offer = overWire(await describeWork(from.site, workspace));
  const need = overWire(await assessWork(to.site, offer, to.root));
  const [packed, staged] = [from, to].map(({ home }) => mkdtempSync(join(home, "parcel-")));
  const manifest = await packWork(from.site, workspace, need, packed);
  cpSync(packed, staged, { recursive: true });
  return { offer, manifest, packed, staged };
}

/** Up to the commit point. */
export async function prepare(from, to, workspace = from.root) {
  const parcel = await pack(from, to, workspace);
  const notes = await checkWork(to.site, parcel.staged, to.root);
  await noteLeft(from.site, workspace, parcel.packed);
  return { ...parcel, notes };
}

export async function move(from, to, workspace = from.root) {
  const parcel = await prepare(from, to, workspace);
  return { ...parcel, notes: [...parcel.notes, ...(await applyWork(to.site, parcel.staged, to.root))] };
}
