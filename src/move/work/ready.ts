import { appendFileSync, chmodSync, mkdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readBytes } from "../../config/read.ts";
import { writing } from "../../config/write.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { LINK, modeOf, oidOf, pathIn, statsIn } from "../../snapshots/files.ts";
import type { RawPath, Version } from "../../store/ledger.ts";
import { pace, versionAt } from "./disk.ts";
import { type Git, lines } from "./git.ts";
import { isAlike } from "./merge.ts";
import type { Outcome } from "./outcome.ts";
import type { Contents, Parcel } from "./parcel.ts";
import type { FileStep } from "./plan.ts";
import { named } from "./words.ts";

interface Makings {
  git: Git;
  root: string;
  checked: string;
  parcel: Parcel;
  sent: Contents;
  made: Map<string, Buffer>;
  outcome: Outcome;
  /** When the target was first looked at. */
  began: number;
}

const FROM_GIT = "tree";
const FROM_BYTES = "files";
const LONGEST_LINK = 4095;

/** Writes each new file into the checked folder, so that nothing is left to go wrong but copying it. */
export async function makeReady(makings: Makings, changes: Map<RawPath, Version>): Promise<FileStep[]> {
  const { root, checked, parcel, sent, made, outcome, began } = makings;
  const { ours, theirs, exact } = outcome;
  const [changed, filtered] = [new Map(parcel.changed), new Map(parcel.filtered)];
  const meanwhile = (path: RawPath): Refusal =>
    new Refusal("conflict", `${named([path])} in ${root} changed during the move. Try again.`);
  mkdirSync(join(checked, FROM_BYTES));
  const steps: FileStep[] = [];
  const stored: [RawPath, string][] = [];
  for (const [path, to] of changes) {
    await pace();
    const known = ours.files.get(path) ?? null;
    const from = exact.has(path) || known === null ? known : await versionAt(root, path);
    // A file that git converts is not its version in the index, so only its time tells that it has not changed since.
    if (!isAlike(from, known) && (statsIn(root, path)?.ctimeMs ?? 0) > began + 1) throw meanwhile(path);
    const step = { path, from, to, ready: `${FROM_BYTES}/${steps.length}` };
    steps.push(step);
    if (to === null) continue;
    const oid = oidOf((to === theirs.files.get(path) && filtered.get(path)) || to);
    const file = join(checked, step.ready);
    const add = (piece: Buffer): void => writing(file, () => appendFileSync(file, piece));
    const isHere = from !== null && oidOf(from) === oid;
    if (!made.has(oid) && sent.sizeOf(oid) === undefined && !isHere) {
      if (oidOf(changed.get(path) ?? "") === oid && oidOf(theirs.index.get(path) ?? "") !== oid) throw meanwhile(path);
      step.ready = `${FROM_GIT}/${path}`;
      stored.push([path, to]);
      continue;
    }
    writing(file, () => writeFileSync(file, made.get(oid) ?? ""));
    if (!made.has(oid) && !(await sent.read(oid, add)) && (await versionAt(root, path, add)) !== from)
      throw meanwhile(path);
    if (modeOf(to) === LINK) turnIntoLink(file, path);
  }
  await checkOut(makings, stored);
  for (const step of steps) {
    if (step.to === null) continue;
    const ready = await versionAt(checked, step.ready);
    if (ready === null) throw new Refusal("invalid", `${named([step.path])} cannot be made in ${root}. Rename it.`);
    const isExact = modeOf(changed.get(step.path) ?? "") === modeOf(step.to) || !/^100(644|755)/.test(step.to);
    // git knows only whether a file can be run. The rest of its mode stays as it is here.
    const keepsMode = !isExact && step.from !== null && isAlike(`${modeOf(step.from)} `, `${modeOf(step.to)} `);
    const isFromGit = step.ready.startsWith(FROM_GIT);
    const mode = modeOf(keepsMode ? (step.from ?? "") : !isExact && isFromGit ? ready : step.to);
    if (modeOf(ready) !== LINK) chmodSync(pathIn(checked, step.ready), 0o600);
    step.to = `${modeOf(step.to) === LINK ? modeOf(ready) : mode} ${oidOf(ready)}`;
  }
  return steps.filter(({ from, to }) => from !== to);
}

function turnIntoLink(file: string, path: RawPath): void {
  const target = statSync(file).size > LONGEST_LINK ? Buffer.alloc(0) : readBytes(file);
  if (target.length === 0 || target.includes(0))
    throw new Refusal("invalid", `The link ${named([path])} is not valid.`);
  rmSync(file);
  symlinkSync(target, file);
}

/** Has git write these files, with the line ends that the arriving attributes and the target's settings ask for. */
async function checkOut({ git, checked, outcome }: Makings, files: [RawPath, string][]): Promise<void> {
  if (files.length === 0) return;
  const env = { GIT_WORK_TREE: join(checked, FROM_GIT), GIT_INDEX_FILE: join(checked, "tree.index") };
  mkdirSync(env.GIT_WORK_TREE);
  const attributes = [...outcome.result.index].filter(([path]) => /(^|\/)\.gitattributes$/.test(path));
  const entries = [...attributes, ...files].map(([path, version]) => `${version}\t${path}`);
  await git.bytes(["update-index", "-z", "--index-info"], { env, input: lines(entries, "\0") });
  await git.bytes(["checkout-index", "-z", "--stdin"], {
    env,
    input: lines(
      files.map(([path]) => path),
      "\0",
    ),
  });
}
