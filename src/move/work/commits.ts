import { closeSync, existsSync, openSync } from "node:fs";
import { join } from "node:path";
import { counted } from "../../protocol/amounts.ts";
import { messageOf, Refusal } from "../../protocol/refusal.ts";
import { oidOf } from "../../snapshots/files.ts";
import { type Git, lines, setShallow } from "./git.ts";
import { damaged, PACK, type Parcel } from "./parcel.ts";
import type { GitPlan } from "./plan.ts";
import { isSameRemote } from "./remotes.ts";
import { isSubmodule } from "./status.ts";
import { type Target, tipsOf } from "./target.ts";
import { some } from "./words.ts";

/** Takes the parcel's objects into the shadow, and sees that none is missing. Gives the new ends of a shallow history. */
export async function takeObjects(
  git: Git,
  shadow: string,
  target: Target,
  parcel: Parcel,
  staged: string,
): Promise<string[]> {
  const held = await git.having(parcel.shallow);
  if (existsSync(join(staged, PACK))) {
    const input = openSync(join(staged, PACK), "r");
    await git
      .bytes(["index-pack", "--stdin", "--fix-thin"], { input })
      .catch((error) => Promise.reject(damaged(messageOf(error))))
      .finally(() => closeSync(input));
  }
  const found = await git.having(parcel.shallow.flatMap((end) => (held.includes(end) ? [] : [end, `${end}^`])));
  const ends = parcel.shallow.filter((end) => found.includes(end) && !found.includes(`${end}^`));
  setShallow(shadow, [...target.shallow, ...ends]);
  const tips = tipsOf(target);
  const wanted = [
    ...[parcel.commit, parcel.upstream?.commit].flatMap((each) =>
      each && !tips.includes(each) ? [`${each}^{commit}`] : [],
    ),
    ...parcel.staged.flatMap(([, version]) => (version && !isSubmodule(version) ? [`${oidOf(version)}^{blob}`] : [])),
  ];
  if (wanted.length > 0)
    await git
      .bytes(["rev-list", "--objects", "--quiet", "--stdin"], {
        input: lines([...wanted, ...tips.map((tip) => `^${tip}`)]),
      })
      .catch(() => Promise.reject(damaged(`some of its history is neither in it nor in ${target.root}`)));
  return ends;
}

/** Where the branch is to stand: at the commit that arrives, or at a later one that the target has. */
export async function settleHead(
  git: Git,
  target: Target,
  { branch, commit }: Parcel,
  notes: string[],
): Promise<Pick<GitPlan, "branch" | "commit" | "tip" | "detachedAt">> {
  const { root, base, refs } = target;
  const ref = `refs/heads/${branch}`;
  const detachedAt = target.branch === null ? target.commit : null;
  if (branch !== null) refuseTakenName(target, ref);
  if (detachedAt && detachedAt !== base?.commit && !(branch === null && base?.branch === null)) {
    const kept = [...refs.values(), ...(commit ? [commit] : [])].map((tip) => `^${tip}`);
    const loose = await commitsIn(git, [detachedAt, ...kept]);
    if (loose.length > 0)
      throw new Refusal("conflict", `${root} has commits on no branch: ${some(loose)}. Give them a branch there.`);
  }
  if (target.repository && target.commit && target.branch !== branch)
    notes.push(`${root} was on ${target.branch ?? "a detached HEAD"}, and is now on ${branch ?? "a detached HEAD"}.`);
  const tip = branch === null ? (base?.branch === null ? detachedAt : null) : (refs.get(ref) ?? null);
  const isAsLeft = base?.branch === branch && base.commit === tip && commit !== null;
  if (tip === null || isAsLeft || (await git.isAncestor(tip, commit))) return { branch, commit, tip, detachedAt };
  const own = await commitsIn(git, [tip, ...(commit ? [`^${commit}`] : [])]);
  if (!(await git.isAncestor(commit, tip))) {
    const what = `${branch ?? "HEAD"} in ${root} has diverged, with commits that this work lacks: ${some(own)}`;
    throw new Refusal("conflict", `${what}. Bring the two together with git, or put those on another branch.`);
  }
  notes.push(
    `${branch ?? "HEAD"} in ${root} was ${counted(own.length, "commit")} ahead. The work is now on top of that.`,
  );
  return { branch, commit: tip, tip, detachedAt };
}

/** Adds the remotes and the upstream that the target lacks. What it has stays as it is. */
export async function settleRemotes(
  git: Git,
  { config, refs }: Target,
  { branch, upstream, remotes }: Parcel,
): Promise<Pick<GitPlan, "tracking" | "settings">> {
  const settings: GitPlan["settings"] = [];
  for (const [name, url] of remotes.filter(([name]) => !config.has(`remote.${name}.url`)))
    settings.push([`remote.${name}.url`, url], [`remote.${name}.fetch`, `+refs/heads/*:refs/remotes/${name}/*`]);
  const url = upstream && new Map(remotes).get(upstream.remote);
  if (!url || branch === null || !isSameRemote(url, config.get(`remote.${upstream.remote}.url`) ?? url))
    return { tracking: null, settings };
  if (!config.has(`branch.${branch}.remote`))
    settings.push(
      [`branch.${branch}.remote`, upstream.remote],
      [`branch.${branch}.merge`, `refs/heads/${upstream.branch}`],
    );
  const ref = `refs/remotes/${upstream.remote}/${upstream.branch}`;
  const [from, to] = [refs.get(ref) ?? null, upstream.commit];
  return { tracking: to && to !== from && (await git.isAncestor(from, to)) ? { ref, from, to } : null, settings };
}

function refuseTakenName({ root, refs, taken }: Target, ref: string): void {
  const short = (name: string): string => name.slice("refs/heads/".length);
  if (taken.has(ref))
    throw new Refusal(
      "conflict",
      `${root} has ${short(ref)} checked out in ${taken.get(ref)}. Name that folder instead.`,
    );
  const other = [...refs.keys()].find((each) => each.startsWith(`${ref}/`) || ref.startsWith(`${each}/`));
  if (other)
    throw new Refusal("conflict", `${root} has a branch ${short(other)}, which rules out ${short(ref)}. Rename one.`);
}

async function commitsIn(git: Git, range: string[]): Promise<string[]> {
  const listing = await git.text(["rev-list", "--oneline", "--stdin"], { input: lines(range) });
  return listing.split("\n").flatMap((line) => (line ? [line.slice(0, 60)] : []));
}
