import { execFile } from "node:child_process";
import { basename, dirname } from "node:path";
import { findProgram, pathOutside } from "../config/programs.ts";
import { gitFolderOf } from "../config/repository.ts";
import type { Site } from "../config/site.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { RawPath } from "../store/ledger.ts";
import { oneLine } from "../tools/text.ts";

/** The ways in which the commands used here could start another program, but for filters, which go by name. */
const DISARMED = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=",
  "submodule.recurse=false",
  "protocol.allow=never",
  "gc.auto=0",
];
const FILTER_OFF = { clean: "", smudge: "", process: "", required: "false" };
const LONGEST_OUTPUT = 64 * 1024 * 1024;

export function requireGit({ env }: Site, checkout: string): string {
  const git = findProgram("git", checkout, env);
  if (!git) throw new Refusal("unavailable", "A worktree needs git, which is not installed.");
  return git;
}

/** The git folder that all worktrees of a repository share. It is not read from `commondir`, which a sandbox can make. */
export function commonFolderOf(root: string): string {
  const own = gitFolderOf(root);
  return basename(dirname(own)) === "worktrees" ? dirname(dirname(own)) : own;
}

/**
 * git in one of the user's checkouts, under the user's config, and kept from running any program. Confined work chooses
 * the attributes, and may have written the scripts that a hook or a filter calls.
 */
export class CheckoutGit {
  readonly root: string;
  readonly #program: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(site: Site, root: string, program: string = requireGit(site, root)) {
    const { HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, GIT_CONFIG_NOSYSTEM } = site.env;
    this.root = root;
    this.#program = program;
    this.#env = {
      ...{ HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, GIT_CONFIG_NOSYSTEM },
      PATH: pathOutside(root, site.env),
      GIT_DIR: gitFolderOf(root),
      GIT_COMMON_DIR: commonFolderOf(root),
      GIT_WORK_TREE: root,
      GIT_OPTIONAL_LOCKS: "0",
      // A partial clone would fetch what it lacks.
      GIT_ALLOW_PROTOCOL: "",
      LC_ALL: "C",
    };
  }

  /** For a command that reads and writes no file of the checkout. */
  async run(...args: string[]): Promise<string> {
    return (await this.#spawn(args, [])).toString().trimEnd();
  }

  /** For a command that may. Gives the fields of its output, which are separated by NUL. */
  async onFiles(...args: string[]): Promise<RawPath[]> {
    const keys = (await this.run("config", "--list", "--name-only", "-z")).split("\0");
    const filters = new Set(keys.flatMap((key) => /^filter\.(.*)\.\w+$/s.exec(key)?.[1] ?? []));
    const unnameable = [...filters].find((name) => /[=\ufffd]/.test(name));
    if (unnameable)
      throw new Refusal("invalid", `The git filter ${oneLine(unnameable)} cannot be turned off. Rename it.`);
    const off = [...filters].flatMap((name) =>
      Object.entries(FILTER_OFF).map(([key, value]) => `filter.${name}.${key}=${value}`),
    );
    return (await this.#spawn(args, off)).toString("latin1").split("\0").slice(0, -1);
  }

  #spawn(args: string[], settings: string[]): Promise<Buffer> {
    const config = [...DISARMED, ...settings].flatMap((setting) => ["-c", setting]);
    const options = { cwd: this.root, env: this.#env, encoding: "buffer", maxBuffer: LONGEST_OUTPUT } as const;
    return new Promise((resolve, reject) => {
      execFile(this.#program, [...config, ...args], options, (error, output, complaint) => {
        const cause = oneLine(`${complaint}`.trim().split("\n").at(-1) || (error?.message ?? ""));
        if (error) reject(new Refusal("storage", `git ${args[0]} failed in ${this.root}: ${cause}`));
        else resolve(output);
      }).stdin?.end();
    });
  }
}
