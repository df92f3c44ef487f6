import { dirname, join, resolve } from "node:path";
import { glob } from "tinyglobby";
import { shortHash } from "../../config/hash.ts";
import { canonical, holds } from "../../config/paths.ts";
import { expandHome } from "../../config/places.ts";
import { repositoryRoot } from "../../config/repository.ts";
import { describeRule, pathPattern, type Rule } from "../../config/rules.ts";
import type { Site } from "../../config/site.ts";
import { worktreeAt } from "../../config/worktree.ts";
import type { ConfinedMode } from "../../protocol/permissions.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { type Area, areaOf, entryAt, inOrder, type Policy } from "./area.ts";
import { credentialAreas, socketPaths } from "./credentials.ts";
import { repositoryAreas, workspaceAreas } from "./runs-later.ts";

export interface PolicyInput {
  mode: ConfinedMode;
  site: Site;
  workspace: string;
  /** The conversation's folder. */
  folder: string;
  /** The sandbox's temporary folder, as the host sees it. */
  temporary: string;
  cache: string;
  /** Commands that the config has the host run. */
  scripts: string[];
  /** The real places of the user's skills. */
  skills?: string[];
  /** These two take a search of the workspace, and so are found less often. */
  nested: string[];
  ruled: Area[];
}

/** On Linux. Sockets that lead out gather in the first three. */
const OWN_FOLDERS = ["/tmp", "/var/tmp", "/run", "/dev", "/proc"];
/** NixOS keeps its programs here. */
const NEEDED_IN_RUN = ["/run/current-system", "/run/opengl-driver"];
const MOST_DENIED = 300;
/** The folders of the conversation whose files the model is told of. */
export const SHOWN_OF_CONVERSATION = ["tool-outputs", "attachments"];

export function cacheFolder({ places }: Site, workspace: string): string {
  const name = shortHash(canonical(workspace));
  return join(canonical(places.data), "segue", "caches", name);
}

/** Why no sandbox could keep its promise in this workspace. */
export function unfitWorkspace(workspace: string, { places }: Site): string | null {
  const kept = [places.home, places.config, places.runtime].find((path) =>
    holds(canonical(workspace), canonical(path)),
  );
  return kept
    ? `the workspace holds ${kept}, where a change could run outside it. Choose a project's folder with /workspace`
    : null;
}

export function policyFor({
  mode,
  site,
  folder,
  temporary,
  cache,
  scripts,
  skills = [],
  nested,
  ruled,
  ...input
}: PolicyInput): Policy {
  const { places, env, programs } = site;
  const workspace = canonical(input.workspace);
  const root = repositoryRoot(workspace) ?? workspace;
  const area =
    (access: Area["access"], why: string) =>
    (path: string): Area => ({ path: canonical(path), access, why });
  const readable = area("read", "it is outside the workspace");
  const writable = area("write", "");
  const own = (process.platform === "linux" ? OWN_FOLDERS.filter(entryAt) : []).map((path) => ({
    ...area("none", "the sandbox has a folder of its own there")(path),
    own: true,
  }));
  // What the user keeps beside these in /tmp is part of the disk like any other, and so is a link that leads to them.
  const beside = [canonical(places.home), root, resolve(places.home), resolve(input.workspace)].flatMap(
    (path) => /^(\/var)?\/tmp\/[^/]+|^\/(run|dev)\/.*/.exec(path)?.[0] ?? [],
  );
  const installed = [dirname(process.execPath), ...(env.PATH ?? "").split(":")]
    .filter((path) => /^(\/var)?\/(tmp|run)\//.test(path))
    .map(canonical);
  const needed = [...beside, ...installed, ...installed.map(dirname)]
    .filter((path) => own.some((each) => holds(each.path, dirname(path))) && !holds(workspace, path))
    .filter((path) => !holds(path, canonical(places.runtime)))
    // Under a second name, a folder would show what is hidden in it.
    .filter((path) => canonical(dirname(path)) === dirname(path))
    .map((path) => ({ ...readable("/"), path }));

  const changeable = [
    writable(workspace),
    ...[root, ...nested].flatMap((each) => repositoryAreas(each, places.home)),
    ...ruled.filter(({ access }) => access === "write"),
  ];
  const unchangeable = changeable
    .filter(({ guards }) => !guards)
    .map((each): Area => ({ ...each, access: "read", why: "plan mode changes nothing" }));
  const segues = [
    places.config,
    places.data,
    join(places.home, ".local/share/gptme"),
    places.logs,
    dirname(places.runtime),
  ];
  const localConfigs = ["gptme.local.toml", ".github/gptme.local.toml"].map((name) => join(workspace, name));
  const denied = ruled.filter(({ access }) => access === "none");
  const areas = inOrder([
    ...[readable("/"), ...own, ...needed, ...NEEDED_IN_RUN.map((path) => ({ ...readable("/"), path }))],
    ...(mode === "plan" ? unchangeable : [...changeable, ...workspaceAreas(workspace, scripts)]),
    ...(holds(workspace, canonical(programs)) ? [area("read", "it is Segue's own program")(programs)] : []),
    ...[cache, temporary].map(writable),
    ...SHOWN_OF_CONVERSATION.map((name) => ({ ...readable(join(folder, name)), volatile: true })),
    ...[...segues, ...localConfigs.filter(entryAt)].map(area("none", "it is Segue's own, and may hold keys")),
    // A worktree lies in Segue's hidden data, and git needs all of it, also from a subfolder.
    ...(root !== workspace && worktreeAt(places, root) ? [readable(root)] : []),
    ...credentialAreas(places.home, env),
  ]).filter(({ path }) => !denied.some((each) => holds(each.path, path)));

  const sockets = socketPaths(env)
    .filter((path) => entryAt(canonical(path))?.isSocket())
    .map(area("none", "it leads out of the sandbox"));
  // gptme's folder of skills, among the hidden config, is shown whole, so that a new skill needs no new sandbox.
  const shown = [join(canonical(places.config), "skills"), ...skills]
    .filter((path) => areaOf(areas, path).access === "none" && !denied.some((each) => holds(each.path, path)))
    .filter((path) => entryAt(path)?.isSymbolicLink() === false)
    .map((path) => ({ ...readable("/"), path }));
  const policy = { workspace, areas: effective(inOrder([...areas, ...shown, ...denied, ...sockets])) };
  const { access, why } = areaOf(policy.areas, workspace);
  if (access === "none") throw new Refusal("invalid", `The sandbox cannot show the workspace: ${why}.`);
  return policy;
}

/** Drops the areas that add nothing, and those that would uncover a part of a hidden one only to guard it. */
function effective(areas: Area[]): Area[] {
  const kept: Area[] = [];
  for (const area of areas) {
    const around = kept.length > 0 ? areaOf(kept, area.path) : null;
    const isMoot = around?.access === area.access && area.access !== "write" && !area.own;
    if (!isMoot && !(area.guards && around?.access !== "write")) kept.push(area);
  }
  return kept;
}

/** What the config's path rules come to on disk. Only a rule with no glob can make a place writable. */
export async function ruledAreas(rules: Rule[], workspace: string, home: string): Promise<Area[]> {
  const areas: Area[] = [];
  for (const rule of rules.filter(({ kind }) => kind === "paths")) {
    const { base, glob: pattern } = pathPattern(rule.pattern, workspace, home);
    if (rule.effect === "allow") {
      // Within the workspace, the sandbox could have turned the path into a link to anywhere.
      if (
        pattern === "" &&
        /^[~/]/.test(rule.pattern.trim()) &&
        !holds(workspace, resolve(expandHome(rule.pattern.trim(), home)))
      )
        areas.push({ path: base, access: "write", why: "" });
      continue;
    }
    const options = { cwd: base, absolute: true, dot: true, onlyFiles: false, expandDirectories: false };
    const ignore = ["**/node_modules/**", "**/.git/**"];
    const found = pattern === "" ? [base] : await glob(pattern, { ...options, ignore, followSymbolicLinks: false });
    const why = `the rule "${describeRule(rule)}" hides it`;
    areas.push(
      ...found.slice(0, MOST_DENIED + 1).map((path): Area => ({ path: canonical(path), access: "none", why })),
    );
  }
  if (areas.length <= MOST_DENIED) return areas;
  throw new Refusal(
    "tooLarge",
    `The path rules match over ${MOST_DENIED} files, more than the sandbox can hide. Name their folders.`,
  );
}
