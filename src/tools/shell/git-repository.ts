import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { LOGIN_VARIABLES } from "../../protocol/login.ts";
import { isInside, realPlace } from "../paths.ts";
import { UNATTENDED } from "./environment.ts";
import type { Spot } from "./spot.ts";

/** The settings that cannot make `status`, `log`, `diff` or `show` run a program or look elsewhere. Any other may. */
const INERT = new RegExp(
  `^(${[
    "(alias|branch|color|commit|credential|fetch|gc|gui|http|init|maintenance|pull|push|rebase|rerere|tag|url|user)\\..*",
    "core\\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)",
    "core\\.(eol|safecrlf|hookspath|editor|sshcommand|quotepath|sparsecheckout|sparsecheckoutcone|untrackedcache)",
    "remote\\..*\\.(url|pushurl|fetch|push|tagopt|prune|gh-resolved)",
    "submodule\\.(.*\\.)?(url|active)",
    "extensions\\.(objectformat|refstorage|worktreeconfig|relativeworktrees)",
    "lfs\\.(repositoryformatversion|.*\\.access)",
    "merge\\.(conflictstyle|ff)",
  ].join("|")})$`,
);

/**
 * The root of the repository that git would use, if nothing that the repository or an earlier command controls can make
 * git run a program. The user's own config and environment are trusted.
 */
export async function inertRepository(spot: Spot, readsWorkTree: boolean): Promise<string | null> {
  if (!(await hasFirstEnvironment(spot))) return null;
  const [root, hook, ...settings] =
    (await spot.lines(
      "git rev-parse --show-toplevel --git-path hooks/post-index-change && " +
        "git config --list --name-only --show-scope --show-origin",
    )) ?? [];
  if (!root || !hook || !settings.every((line) => isSafe(line, spot))) return null;
  if (!readsWorkTree) return root;
  // Reading the work tree refreshes the index, which runs this hook, and runs git in each submodule under its own config.
  if (existsSync(resolve(spot.cwd, hook))) return null;
  const submodules = await spot.lines("git ls-files --stage :/ | grep -c ^160000; ((PIPESTATUS == 0))");
  return submodules?.[0] === "0" ? root : null;
}

function isSafe(line: string, { workspace }: Spot): boolean {
  const [, scope = "", origin = "", name = ""] = /^(\w+)\t([^\t]*)\t(.*)$/.exec(line) ?? [];
  if (INERT.test(name) || scope === "command") return true;
  const isUsers = ["system", "global", "unknown"].includes(scope) && origin.startsWith("file:/");
  return isUsers && !isInside(workspace, realPlace("/", origin.slice("file:".length)));
}

/** Whether the variables that steer git are as they were when the shell started. */
async function hasFirstEnvironment({ env, lines }: Spot): Promise<boolean> {
  const now = await lines(
    `for name in \${!GIT_*} HOME XDG_CONFIG_HOME; do builtin printf '%s=%s\\n' "$name" "\${!name-}"; done`,
  );
  const first: Record<string, string | undefined> = { ...env, ...UNATTENDED };
  return !!now?.every((line) => {
    const [name = ""] = line.split("=", 1);
    return LOGIN_VARIABLES.includes(name) || line === `${name}=${first[name] ?? ""}`;
  });
}
