import { spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { type Environment, expandHome, openRuntime } from "../../config/places.ts";
import { findProgram } from "../../config/programs.ts";
import type { Site } from "../../config/site.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { outerExcludes, type UserRepository } from "../../snapshots/user-repository.ts";
import { oneLine } from "../../tools/text.ts";
import { moveLimits } from "./limits.ts";

/** Names are in lower case, but for their middle part. */
export type GitConfig = ReadonlyMap<string, string>;

/** A folder, with its repository if it is the top of one. */
export interface Checkout {
  site: Site;
  root: string;
  repository: UserRepository | null;
  config: GitConfig;
  shallow: string[];
}

interface Call {
  /** Text is taken as raw bytes, one for each character. A number is a file descriptor. */
  input?: string | Buffer | number;
  env?: Environment;
  /** Takes the output in pieces. */
  onOutput?: (bytes: Buffer) => void;
  onWarning?: (text: string) => void;
}

const DISARMED = ["core.hooksPath=/dev/null", "core.fsmonitor=", "gc.auto=0"];
/** The settings that say how a checkout's files are to be read. None of them names a program. */
const COPIED = [
  "autocrlf",
  "eol",
  "filemode",
  "symlinks",
  "ignorecase",
  "precomposeunicode",
  "trustctime",
  "checkstat",
];

export class Git {
  readonly #program: string;
  readonly #root: string;
  readonly #settings: string[];
  readonly #env: Environment;

  constructor(site: Site, root: string, settings: string[], env: Environment) {
    const program = findProgram("git", root, site.env);
    if (!program) throw new Refusal("unavailable", `Moving ${root} needs git, which is not installed. Install it.`);
    this.#program = program;
    this.#root = root;
    this.#settings = settings.flatMap((setting) => ["-c", setting]);
    this.#env = { ...env, GIT_OPTIONAL_LOCKS: "0", GIT_ALLOW_PROTOCOL: "", GIT_DEFAULT_HASH: "sha1", LC_ALL: "C" };
  }

  bytes(args: string[], { input, env: own, onOutput, onWarning }: Call = {}): Promise<Buffer> {
    const env = { ...this.#env, ...own };
    const child = spawn(this.#program, [...this.#settings, ...args], {
      cwd: env.GIT_WORK_TREE ?? "/",
      env,
      stdio: [typeof input === "number" ? input : "pipe", "pipe", "pipe"],
    });
    child.stdin?.on("error", () => {}).end(typeof input === "string" ? Buffer.from(input, "latin1") : input);
    const output: Buffer[] = [];
    let [size, complaint] = [0, ""];
    const collect = (bytes: Buffer): void => {
      output.push(bytes);
      size += bytes.length;
      if (size > moveLimits.listing) throw new Refusal("tooLarge", `${this.#root} has too many files to move.`);
    };
    (child.stderr as Readable).setEncoding("latin1").on("data", (text) => {
      complaint = `${complaint}${text}`.slice(-100_000);
    });
    return new Promise((resolve, reject) => {
      (child.stdout as Readable).on("data", (bytes: Buffer) => {
        try {
          (onOutput ?? collect)(bytes);
        } catch (error) {
          child.kill();
          child.stdout?.destroy();
          reject(error);
        }
      });
      child.on("error", reject).on("close", (code) => {
        onWarning?.(complaint);
        if (code === 0) return resolve(Buffer.concat(output));
        const cause = /^(?:fatal|error): (.*)/m.exec(complaint)?.[1] ?? complaint.trim().slice(0, 200);
        reject(new Refusal("storage", `git ${args[0]} failed for ${this.#root}: ${oneLine(cause)}`));
      });
    });
  }

  async text(args: string[], call?: Call): Promise<string> {
    return (await this.bytes(args, call)).toString().trimEnd();
  }

  /** The raw fields of a listing that is separated by NUL. */
  async list(args: string[], call?: Call): Promise<string[]> {
    return (await this.bytes(args, call)).toString("latin1").split("\0").slice(0, -1);
  }

  /** Those of these names that stand for an object. */
  async having(names: string[]): Promise<string[]> {
    if (names.length === 0) return [];
    const answers = (await this.text(["cat-file", "--batch-check"], { input: lines(names) })).split("\n");
    return names.filter((_, at) => / \d+$/.test(answers[at] ?? ""));
  }

  async isAncestor(older: string | null, newer: string | null): Promise<boolean> {
    if (older === null || newer === null || older === newer) return older === null || older === newer;
    return (await this.text(["rev-list", "-n1", older, `^${newer}`])) === "";
  }
}

export const lines = (items: string[], end = "\n"): string => items.map((item) => item + end).join("");

/** git under the user's config. Only for refs and config: a command that reads the index or a file may run a filter. */
export function userGit({ site, root, repository }: Pick<Checkout, "site" | "root" | "repository">): Git {
  const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, GIT_CONFIG_NOSYSTEM } = site.env;
  return new Git(site, root, DISARMED, {
    ...{ HOME: site.places.home, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL, GIT_CONFIG_SYSTEM, GIT_CONFIG_NOSYSTEM },
    GIT_DIR: repository?.gitFolder ?? "/dev/null",
    GIT_COMMON_DIR: repository?.common,
  });
}

/**
 * git in a folder of Segue's own, which borrows the checkout's objects, index and files. It knows no filter, hook or
 * remote, so nothing in the checkout can make it run a program.
 */
export function shadowGit(checkout: Checkout, folder: string, commit: string | null): Git {
  const { site, root, repository, config, shallow } = checkout;
  for (const part of ["objects/info", "objects/pack", "refs", "info"])
    mkdirSync(join(folder, part), { recursive: true });
  writeFileSync(join(folder, "HEAD"), `${commit ?? "ref: refs/heads/none"}\n`);
  writeFileSync(join(folder, "info/exclude"), outerExcludes(root, repository, site.places));
  setShallow(folder, shallow);
  if (repository) {
    symlinkSync(join(repository.common, "info/attributes"), join(folder, "info/attributes"));
    for (const name of readdirSync(repository.gitFolder))
      if (name.startsWith("sharedindex.")) symlinkSync(join(repository.gitFolder, name), join(folder, name));
  }
  const usual = join(site.env.XDG_CONFIG_HOME || join(site.places.home, ".config"), "git");
  const list = (key: string, name: string): string =>
    `${key}=${expandHome(config.get(key) ?? join(usual, name), site.places.home)}`;
  const settings = [
    ...COPIED.flatMap((name) => (config.has(`core.${name}`) ? [`core.${name}=${config.get(`core.${name}`)}`] : [])),
    list("core.excludesfile", "ignore"),
    list("core.attributesfile", "attributes"),
  ];
  return new Git(site, root, [...DISARMED, ...settings, "core.splitIndex=false", "core.protectNTFS=false"], {
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_DIR: folder,
    GIT_WORK_TREE: existsSync(root) ? root : join(folder, "refs"),
    GIT_INDEX_FILE: join(repository?.gitFolder ?? folder, "index"),
    GIT_ALTERNATE_OBJECT_DIRECTORIES: repository ? `"${repository.common.replace(/["\\]/g, "\\$&")}/objects"` : "",
  });
}

export function setShallow(gitFolder: string, commits: string[]): void {
  if (commits.length > 0) writeFileSync(join(gitFolder, "shallow"), lines([...new Set(commits)]));
}

export async function withShadow<Value>(
  checkout: Checkout,
  commit: string | null,
  use: (git: Git, folder: string) => Promise<Value>,
): Promise<Value> {
  const folder = mkdtempSync(join(openRuntime(checkout.site.places), "git-"));
  try {
    return await use(shadowGit(checkout, folder, commit), folder);
  } finally {
    await rm(folder, { recursive: true, force: true, maxRetries: 2 });
  }
}
