import {
  appendFileSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import type { Site } from "../../config/site.ts";
import { replaceFile } from "../../config/write.ts";
import { messageOf } from "../../protocol/refusal.ts";
import { oidOf } from "../../snapshots/files.ts";
import type { UserRepository } from "../../snapshots/user-repository.ts";
import { linesIn, type Opened, openCheckout, repositoryAt } from "./checkout.ts";
import { lines, userGit, withShadow } from "./git.ts";
import { type GitPlan, SHADOW } from "./plan.ts";
import { readIndex } from "./status.ts";
import { named } from "./words.ts";

const UNFINISHED = ".segue-git.tmp";
const BEGUN = "begun";
/** Notes on index entries that gave way, which a second try could no longer find. */
const DISPLACED = "displaced";
const NO_OBJECT = "0".repeat(40);
const REASON = ["-m", "segue: move"];
/** How long another git gets to let go of a lock. */
const LOCK_WAIT_MS = 2000;

/** Brings the objects, refs, config and index to where the plan has them. Can be repeated. */
export async function applyToRepository(
  site: Site,
  root: string,
  checked: string,
  plan: GitPlan,
  suffix: string,
): Promise<string[]> {
  const repository = await ensureRepository(site, root);
  if (!repository) return [`${root}/.git is not a repository of yours, so only the files arrived.`];
  await copyObjects(join(checked, SHADOW, "objects"), join(repository.common, "objects"));
  await outwaitLocks(repository, plan, join(checked, BEGUN));
  const checkout = await openCheckout(site, root);
  const ends = [...new Set([...checkout.shallow, ...plan.shallow])];
  if (ends.length > checkout.shallow.length) replaceFile(join(repository.common, "shallow"), lines(ends));
  const notes: string[] = [];
  const failed = (what: string) => (error: unknown) => notes.push(`${what} (${messageOf(error)}).`);
  await moveHead(checkout, plan, suffix, notes).catch(
    failed(`${plan.branch ?? "HEAD"} could not be set${plan.commit ? ` to ${plan.commit}` : ""}`),
  );
  await addRemotes(checkout, plan).catch(failed("The remotes could not be set"));
  await restage(checkout, repository, plan, join(checked, DISPLACED)).catch(
    failed("The index could not be written, so nothing new is staged"),
  );
  return [...notes, ...new Set(linesIn(join(checked, DISPLACED)).map((line): string => JSON.parse(line)))];
}

/** Made under another name, so that it appears whole. */
async function ensureRepository(site: Site, root: string): Promise<UserRepository | null> {
  const fresh = join(root, UNFINISHED);
  if (!existsSync(join(root, ".git"))) {
    rmSync(fresh, { recursive: true, force: true });
    await userGit({ site, root, repository: null }).bytes(["init", "-q", fresh], { env: { GIT_DIR: undefined } });
    renameSync(join(fresh, ".git"), join(root, ".git"));
  }
  rmSync(fresh, { recursive: true, force: true });
  return repositoryAt(root);
}

/** git sees a pack once its index is there, so that goes last. */
async function copyObjects(from: string, to: string): Promise<void> {
  for (const folder of readdirSync(from).filter((name) => name !== "info")) {
    const names = readdirSync(join(from, folder)).sort(
      (a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")),
    );
    for (const name of names.filter((name) => !existsSync(join(to, folder, name)))) {
      const unfinished = join(to, folder, `tmp_${name}`);
      mkdirSync(join(to, folder), { recursive: true });
      rmSync(unfinished, { force: true });
      await copyFile(join(from, folder, name), unfinished, constants.COPYFILE_FICLONE);
      renameSync(unfinished, join(to, folder, name));
    }
  }
}

/** A lock that was made after an earlier try began, and that nobody lets go of, is what a kill left of that try. */
async function outwaitLocks({ gitFolder, common }: UserRepository, plan: GitPlan, begun: string): Promise<void> {
  const locks = [
    ...["index", "HEAD"].map((name) => join(gitFolder, `${name}.lock`)),
    ...["config", `refs/heads/${plan.branch}`, plan.tracking?.ref ?? "config"].map((name) =>
      join(common, `${name}.lock`),
    ),
  ];
  const timeOf = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.ctimeMs;
  const end = Date.now() + LOCK_WAIT_MS;
  while (Date.now() < end && locks.some((lock) => existsSync(lock))) await delay(20);
  const since = timeOf(begun);
  if (since === undefined) writeFileSync(begun, "");
  else for (const lock of locks) if ((timeOf(lock) ?? 0) >= since) rmSync(lock, { force: true });
}

async function moveHead(checkout: Opened, plan: GitPlan, suffix: string, notes: string[]): Promise<void> {
  const git = userGit(checkout);
  const { commit, tip } = plan;
  let { branch } = plan;
  if (checkout.branch === null && checkout.commit && ![plan.detachedAt, commit].includes(checkout.commit)) {
    await git.bytes(["update-ref", ...REASON, `refs/heads/before-${suffix}`, checkout.commit]);
    notes.push(`HEAD changed during the move. Where it was is now the branch before-${suffix}.`);
  }
  if (branch === null) {
    if (commit && (checkout.branch !== null || checkout.commit !== commit))
      await git.bytes(["update-ref", ...REASON, "--no-deref", "HEAD", commit]);
    return;
  }
  const tipOf = (name: string): string | null => checkout.refs.get(`refs/heads/${name}`) ?? null;
  if (![tip, commit].includes(tipOf(branch))) {
    notes.push(`${branch} changed during the move, and was kept. The work is on the branch ${branch}-${suffix}.`);
    branch = `${branch}-${suffix}`;
  }
  if (commit && tipOf(branch) !== commit)
    await git.bytes(["update-ref", ...REASON, `refs/heads/${branch}`, commit, tipOf(branch) ?? NO_OBJECT]);
  if (checkout.branch !== branch) await git.bytes(["symbolic-ref", ...REASON, "HEAD", `refs/heads/${branch}`]);
}

async function addRemotes(checkout: Opened, { settings, tracking }: GitPlan): Promise<void> {
  const git = userGit(checkout);
  for (const [key, value] of settings)
    if (!checkout.config.has(key)) await git.bytes(["config", "--local", key, value]);
  if (tracking && (checkout.refs.get(tracking.ref) ?? null) === tracking.from)
    await git.bytes(["update-ref", ...REASON, tracking.ref, tracking.to, tracking.from ?? NO_OBJECT]);
}

/** Changes a copy of the index under git's own lock, so that what is not in the plan stays as it is. */
async function restage(
  checkout: Opened,
  { gitFolder }: UserRepository,
  plan: GitPlan,
  displaced: string,
): Promise<void> {
  if (plan.index.length === 0) return;
  const [index, lock] = [join(gitFolder, "index"), join(gitFolder, "index.lock")];
  writeFileSync(lock, "", { flag: "wx" });
  try {
    await withShadow(checkout, null, async (git, shadow) => {
      const env = { GIT_INDEX_FILE: join(shadow, "index") };
      if (existsSync(index)) await copyWithTime(index, env.GIT_INDEX_FILE);
      const entries = plan.index
        .toSorted(([, , a], [, , b]) => Number(a !== null) - Number(b !== null))
        .map(([path, , to]) => `${to ?? `0 ${NO_OBJECT}`}\t${path}`);
      const [before] = await Promise.all([
        readIndex(git, checkout),
        // The refresh gives the new entries their files' times, which spares each later `git status` the reading.
        git
          .bytes(["update-index", "-z", "--index-info"], { env, input: lines(entries, "\0") })
          .then(() => git.bytes(["update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"], { env })),
      ]);
      for (const [path, from, to] of plan.index) {
        const found = before.entries.get(path);
        if (!found || found === from || found === to) continue;
        const note = `${named([path])} was staged during the move. \`git show ${oidOf(found)}\` gives that version.`;
        appendFileSync(displaced, `${JSON.stringify(note)}\n`);
      }
      await copyWithTime(env.GIT_INDEX_FILE, lock);
    });
    renameSync(lock, index);
  } catch (error) {
    rmSync(lock, { force: true });
    throw error;
  }
}

/** git tells by an index's time which of its entries may be too new to trust. */
async function copyWithTime(from: string, to: string): Promise<void> {
  const { atime, mtimeMs } = statSync(from);
  await copyFile(from, to);
  utimesSync(to, atime, new Date(Math.floor(mtimeMs)));
}
