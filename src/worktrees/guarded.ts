import { join, relative } from "node:path";
import { scriptsOf } from "../config/hooks.ts";
import { activeMcpServers, pathsNamedBy } from "../config/mcp.ts";
import { holds } from "../config/paths.ts";
import type { Places } from "../config/places.ts";
import { loadProjectConfig } from "../config/project.ts";
import { loadUserConfig } from "../config/user.ts";
import type { Worktree } from "../config/worktree.ts";
import { fromRaw, toRaw } from "../snapshots/files.ts";
import type { RawPath } from "../store/ledger.ts";
import { nestedRepositories, repositoryAreas, scriptFiles, workspaceAreas } from "../tools/sandbox/runs-later.ts";

// A worktree must be no way around what a sandbox in its checkout guards.

/** The checkout's files that its trusted config has a host run. Confined work cannot change them, but can commit others. */
export function trustedScripts(places: Places, { checkout, subfolder }: Worktree): RawPath[] {
  const workspace = join(checkout, subfolder);
  return scriptFiles(workspace, commandsIn(places, workspace)).map((file) => toRaw(relative(checkout, file)));
}

/** Those of these paths that are guarded in the checkout. A hook there can be a link to what is any file in the worktree. */
export function guardedAmong(places: Places, worktree: Worktree, paths: RawPath[]): { path: RawPath; why: string }[] {
  const { checkout, project, subfolder } = worktree;
  const workspace = join(checkout, subfolder);
  const guards = [
    ...[project, checkout, ...nestedRepositories(workspace)].flatMap((root) => repositoryAreas(root, places.home)),
    ...workspaceAreas(workspace, commandsIn(places, workspace)),
  ].filter((area) => area.guards);
  return paths.flatMap((path) => {
    const guard = guards.find((area) => holds(area.path, join(checkout, fromRaw(path))));
    return guard ? [{ path, why: guard.why }] : [];
  });
}

function commandsIn(places: Places, workspace: string): string[] {
  const [user, project] = [loadUserConfig(places), loadProjectConfig(places, workspace)];
  return [
    project.contextCmd ?? "",
    ...activeMcpServers(user.mcp, project.mcp).flatMap(pathsNamedBy),
    ...[...user.hooks, ...project.hooks].flatMap(scriptsOf),
  ];
}
