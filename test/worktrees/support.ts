import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { worktreeAt } from "../../src/config/worktree.ts";
import { configOf } from "../../src/store/list.ts";
import { createWorktree } from "../../src/worktrees/create.ts";
import { needs } from "../support/needs.ts";
import { siteOf } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

/** The files and the git of one checkout. */
export function checkoutAt(sandbox, root) {
  const path = (name) => join(root, name);
  const git = (...args) => execFileSync("git", args, { cwd: root, env: sandbox.env, encoding: "utf8", stdio: "pipe" });
  return {
    ...{ root, path, git },
    read: (name) => readFileSync(path(name), "utf8"),
    has: (name) => existsSync(path(name)),
    write(name, text, mode) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), text, { mode });
    },
    commit(message = "work") {
      git("add", "-A");
      git("commit", "-qm", message);
    },
  };
}

/** Makes the workspace a repository with these files in one commit. */
export function makeRepository(sandbox, files) {
  needs(["git", "--version"]);
  const main = checkoutAt(sandbox, sandbox.workspace);
  sandbox.write("../home/.gitconfig", "[user]\nname = T\nemail = t@example.com\n[init]\ndefaultBranch = main\n");
  main.git("init", "-q");
  for (const [name, text] of Object.entries(files)) main.write(name, text);
  if (Object.keys(files).length > 0) main.commit("first");
  return main;
}

export async function createRepository(files, env) {
  const { model, sandbox } = await createWorld(env);
  const main = makeRepository(sandbox, files);
  const site = siteOf(sandbox);
  return {
    ...{ model, sandbox, site, main },
    /** A worktree with no host. */
    async branchOff(id = "c", from = "commit", workspace = sandbox.workspace) {
      const made = await createWorktree(site, { id, workspace, from });
      return { ...made, ...checkoutAt(sandbox, made.worktree.root) };
    },
  };
}

/** The worktree that a conversation works in. */
export const worktreeOf = (sandbox, id) =>
  checkoutAt(sandbox, worktreeAt(sandbox.places, configOf(sandbox.places, id).workspace).root);
