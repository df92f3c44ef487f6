import { randomBytes } from "node:crypto";
import { closeSync, ftruncateSync, openSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Site } from "../../config/site.ts";
import { writing } from "../../config/write.ts";
import { counted } from "../../protocol/amounts.ts";
import { isRefusal, Refusal } from "../../protocol/refusal.ts";
import { LINK, modeOf, oidOf, statsIn, toRaw } from "../../snapshots/files.ts";
import type { RawPath, Version } from "../../store/ledger.ts";
import { inMegabytes } from "../../tools/text.ts";
import { Bases } from "./bases.ts";
import { linesIn, type Opened } from "./checkout.ts";
import { SPECIAL, versionAt } from "./disk.ts";
import { type Git, lines, setShallow, withShadow } from "./git.ts";
import { moveLimits } from "./limits.ts";
import { BYTES, LIST, type Manifest, type Need, PACK, type Parcel, parseNeed } from "./parcel.ts";
import { remotesIn } from "./remotes.ts";
import { openSource, portableRemotes, requireWithinLimits, upstreamOf } from "./source.ts";
import { type Index, isSubmodule, readFiltered, readIndex, readStatus, type Status } from "./status.ts";
import { lineOn, some } from "./words.ts";

export async function packWork(site: Site, workspace: string, asked: Need, into: string): Promise<Manifest> {
  const need = parseNeed(asked);
  const source = await openSource(site, workspace);
  const { root, branch, commit } = source;
  return withShadow(source, commit, async (git, shadow) => {
    const [status, index, known, unpushed] = await Promise.all([
      readStatus(git, source),
      readIndex(git, source),
      git.having(source.repository ? [...need.commits, ...need.shallow] : []),
      countUnpushed(git, source),
    ]);
    const there = new Map(need.files);
    const dirty = new Set([...status.changed, ...status.deleted, ...index.overlooked]);
    const filtered = [...(await readFiltered(git, source, index))].filter(
      ([path]) => !dirty.has(path) && there.get(path) !== oidOf(index.entries.get(path) ?? ""),
    );
    // Without its filter there, a file that is stored encrypted would look changed, and be committed in the clear.
    const pathsWhere = (hasFilter: boolean): RawPath[] =>
      filtered.flatMap(([path, filter]) => (need.filters.includes(filter) === hasFilter ? [path] : []));
    const paths = [...status.changed, ...status.untracked];
    await requireWithinLimits(root, [...paths, ...pathsWhere(true)]);
    const { versions, contents } = await packFiles(root, [...paths, ...pathsWhere(true)], there, join(into, BYTES));
    const knowsModes = source.config.get("core.filemode") !== "false";
    const versionOf = (path: RawPath): Version => {
      const [found = null, tracked] = [versions.get(path), index.entries.get(path)];
      const keepsMode = !knowsModes && found && modeOf(found) !== LINK && tracked?.startsWith("100");
      return keepsMode ? `${modeOf(tracked ?? "")} ${oidOf(found)}` : found;
    };
    const parcel: Parcel = {
      id: randomBytes(8).toString("hex"),
      lineage: new Bases(site, root).lineage,
      below: toRaw(source.below),
      isRepository: source.repository !== null,
      ...{ branch, commit, contents, staged: status.staged, shallow: source.shallow },
      upstream: upstreamOf(source),
      remotes: portableRemotes(source),
      changed: [...status.deleted, ...paths].map((path) => [path, versionOf(path)]),
      filtered: pathsWhere(true).flatMap((path) => (versionOf(path) ? [[path, versionOf(path) ?? ""]] : [])),
      withheld: [...status.ignored, ...status.secrets, ...status.nested, ...status.unreadable].map((path) =>
        path.replace(/\/$/, ""),
      ),
    };
    setShallow(shadow, [...source.shallow, ...need.shallow.filter((each) => known.includes(each))]);
    await packHistory(git, source, parcel, known, join(into, PACK));
    writing(into, () => writeFileSync(join(into, LIST), JSON.stringify(parcel), { mode: 0o600 }));
    const files = readdirSync(into);
    return {
      files,
      bytes: files.reduce((sum, name) => sum + statSync(join(into, name)).size, 0),
      travels: travelling(parcel, status, unpushed),
      stays: [...staying(source, status, index), ...lineOn("what a git filter makes of", pathsWhere(false))],
    };
  });
}

/** Each file is read once, so its id is that of the bytes that are sent, even if a job is writing to it. */
async function packFiles(
  root: string,
  paths: RawPath[],
  there: Map<RawPath, string>,
  file: string,
): Promise<{ versions: Map<RawPath, Version>; contents: Parcel["contents"] }> {
  const [versions, sizes] = [new Map<RawPath, Version>(), new Map<string, number>()];
  const descriptor = writing(file, () => openSync(file, "a", 0o600));
  try {
    let end = 0;
    for (const path of paths) {
      let size = 0;
      const version = await versionAt(root, path, (piece) => {
        writing(file, () => writeFileSync(descriptor, piece));
        size += piece.length;
      });
      const oid = version === null || version === SPECIAL ? null : oidOf(version);
      versions.set(path, oid && version);
      if (oid === null || sizes.has(oid) || there.get(path) === oid) ftruncateSync(descriptor, end);
      else {
        sizes.set(oid, size);
        end += size;
      }
    }
    return { versions, contents: [...sizes] };
  } finally {
    closeSync(descriptor);
  }
}

async function packHistory(git: Git, source: Opened, parcel: Parcel, known: string[], file: string): Promise<void> {
  const wanted = [
    ...[parcel.commit, parcel.upstream?.commit].flatMap((commit) =>
      commit && !known.includes(commit) ? [commit] : [],
    ),
    ...parcel.staged.flatMap(([, version]) => (version && !isSubmodule(version) ? [oidOf(version)] : [])),
  ];
  if (wanted.length === 0) return;
  const descriptor = writing(file, () => openSync(file, "w", 0o600));
  let size = 0;
  try {
    await git.bytes(["pack-objects", "--revs", "--thin", "--delta-base-offset", "--stdout", "-q"], {
      input: lines([...wanted, ...known.map((commit) => `^${commit}`)]),
      onOutput: (piece) => {
        size += piece.length;
        if (size > moveLimits.history) {
          const cure = "Clone the repository on the other machine first";
          throw new Refusal(
            "tooLarge",
            `The history of ${source.root} is over ${inMegabytes(moveLimits.history)}. ${cure}.`,
          );
        }
        writing(file, () => writeFileSync(descriptor, piece));
      },
    });
  } catch (error) {
    if (!isRefusal(error, "storage") || ![...source.config.keys()].some((key) => key.endsWith(".promisor")))
      throw error;
    const cure = "Clone or fetch the repository on the other machine first";
    throw new Refusal("missing", `${source.root} is a partial clone, and lacks history that must travel. ${cure}.`);
  } finally {
    closeSync(descriptor);
  }
}

async function countUnpushed(git: Git, { commit, refs }: Opened): Promise<number> {
  const pushed = [...refs].flatMap(([ref, tip]) => (ref.startsWith("refs/remotes/") ? [`^${tip}`] : []));
  if (!commit || pushed.includes(`^${commit}`)) return 0;
  return Number(await git.text(["rev-list", "--count", "--stdin"], { input: lines([commit, ...pushed]) }));
}

function travelling({ isRepository, branch, commit, filtered }: Parcel, status: Status, unpushed: number): string[] {
  if (!isRepository) return [counted(status.untracked.length, "file")];
  const counts = {
    "unpushed commit": unpushed,
    "staged file": status.staged.length,
    "changed file": status.changed.length,
    "deleted file": status.deleted.length,
    "untracked file": status.untracked.length,
    "LFS or filtered file": filtered.length,
  };
  return [
    branch === null
      ? `detached HEAD at ${commit?.slice(0, 7)}`
      : `branch ${branch}${commit ? "" : ", with no commit yet"}`,
    ...Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? [counted(count, noun)] : [])),
  ];
}

function staying(source: Opened, status: Status, { entries, overlooked }: Index): string[] {
  const { root, repository, refs, branch, config } = source;
  const namesBelow = (prefix: string): string[] =>
    [...refs.keys()].flatMap((ref) => (ref.startsWith(prefix) ? [ref.slice(prefix.length)] : []));
  const stashes = repository ? linesIn(join(repository.common, "logs/refs/stash")).length : 0;
  const portable = new Map(portableRemotes(source));
  const listed = {
    "other branches": namesBelow("refs/heads/").filter((name) => name !== branch),
    tags: namesBelow("refs/tags/"),
    remotes: remotesIn(config).flatMap(([name]) => (portable.has(name) ? [] : [name])),
    "the credentials of remotes": remotesIn(config).flatMap(([name, url]) =>
      (portable.get(name) ?? url) === url ? [] : [name],
    ),
  };
  return [
    ...lineOn("ignored files", status.ignored),
    ...lineOn("secrets files", status.secrets),
    ...lineOn("nested repositories", status.nested),
    ...lineOn("folders that cannot be read", status.unreadable),
    ...lineOn(
      "the content of submodules",
      [...entries.keys()].filter((path) => isSubmodule(entries.get(path))),
    ),
    ...lineOn(
      "changes that git is told to overlook",
      overlooked.slice(0, moveLimits.files).filter((path) => statsIn(root, path)),
    ),
    ...(stashes > 0 ? [stashes === 1 ? "1 stash" : `${stashes} stashes`] : []),
    ...Object.entries(listed).flatMap(([label, names]) => (names.length > 0 ? [`${label}: ${some(names)}`] : [])),
  ];
}
