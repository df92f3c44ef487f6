import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished } from "vitest";
import { findProgram } from "../../src/config/programs.ts";
import { Recorder } from "../../src/snapshots/recorder.ts";
import { Ledger } from "../../src/store/ledger.ts";
import { needs } from "../support/needs.ts";
import { dist } from "../support/sandbox.ts";
import { attach, converse } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";

/** Call at the top of a file. Its tests are skipped without git, and fail in CI. */
export const needsGit = () => beforeEach(() => needs(["git", "--version"]));

/** Every file and link below a folder, with its mode and its exact bytes. */
export function treeOf(folder, passOver = [".git"]) {
  const tree = {};
  const walk = (below) => {
    const here = (name) => Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(name, "latin1")]);
    for (const name of readdirSync(here(below), "latin1").filter((each) => !passOver.includes(each))) {
      const stats = lstatSync(here(below + name));
      if (stats.isDirectory()) walk(`${below}${name}/`);
      else
        tree[below + name] = stats.isSymbolicLink()
          ? `-> ${readlinkSync(here(below + name))}`
          : `${(stats.mode & 0o777).toString(8)} ${readFileSync(here(below + name), "latin1")}`;
    }
  };
  walk("");
  return tree;
}

/** A recorder with no host, on the ledger of the conversation `id`. */
export function createRecorder(sandbox, id = "c", workspace = sandbox.workspace) {
  mkdirSync(sandbox.folder(id), { recursive: true });
  const archive = {
    ledger: new Ledger(() => sandbox.folder(id)),
    places: sandbox.places,
    programs: dist,
    git: findProgram("git", workspace, sandbox.env),
  };
  const warnings = [];
  const recorder = new Recorder({
    archive,
    workspace,
    length: () => 0,
    hasJobs: () => false,
    warn: (text) => warnings.push(text),
  });
  onTestFinished(() => recorder.stop());
  return { archive, recorder, warnings };
}

/** A live conversation `c` in which calls run unasked. */
export async function createWork(files = {}, { env, settings = { approvalMode: "auto" }, repository = false } = {}) {
  const { model, sandbox } = await createWorld(env);
  const path = (name) => join(sandbox.workspace, name);
  const git = (...args) => execFileSync("git", args, { cwd: sandbox.workspace, env: sandbox.env, encoding: "utf8" });
  for (const [name, text] of Object.entries(files)) sandbox.write(name, text);
  if (repository) {
    sandbox.write("../home/.gitconfig", "[user]\nname = T\nemail = t@example.com\n[init]\ndefaultBranch = main\n");
    for (const args of [
      ["init", "-q"],
      ["add", "."],
      ["commit", "-qm", "first"],
    ])
      git(...args);
  }
  const view = await attach(sandbox, "c", { settings });
  return {
    ...{ model, sandbox, view, path, git },
    read: (name) => readFileSync(path(name), "utf8"),
    exists: (name) => existsSync(path(name)),
    tree: () => treeOf(sandbox.workspace),
    /** A turn whose model makes these calls, a string being a command. */
    async turn(prompt, ...steps) {
      model.reply(...steps.map((step) => (typeof step === "string" ? shellCall(step) : step)), "Done.");
      expect(await converse(view, prompt)).toEqual({ kind: "done" });
    },
    lastNotice: () => view.state.notices.at(-1)?.text,
  };
}

export const call = (name, input) => ({ calls: [{ name, input }] });
export const numbered = (count) => Array.from({ length: count }, (_, at) => `line ${at + 1}\n`).join("");
