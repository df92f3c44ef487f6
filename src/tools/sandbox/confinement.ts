import { existsSync, mkdirSync } from "node:fs";
import type { Server, Socket } from "node:net";
import { join, normalize, relative } from "node:path";
import { canonical, holds } from "../../config/paths.ts";
import { pathOutside } from "../../config/programs.ts";
import type { Site } from "../../config/site.ts";
import type { ConfinedMode } from "../../protocol/permissions.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { Limits } from "../limits.ts";
import { shellEnvironment } from "../shell/environment.ts";
import { type Area, areaOf, type Policy } from "./area.ts";
import { sandboxProgram } from "./availability.ts";
import { withoutKeys } from "./environment.ts";
import { cacheFolder, policyFor, ruledAreas, SHOWN_OF_CONVERSATION } from "./policy.ts";
import { Ports } from "./ports.ts";
import { nestedRepositories } from "./runs-later.ts";
import { Sandbox } from "./sandbox.ts";
import { makeScratch, removeFolder } from "./scratch.ts";
import { Tripwires } from "./tripwires.ts";
import { Worktrees } from "./worktrees.ts";

export interface ConfinementOptions {
  site: Site;
  workspace: string;
  /** The conversation's. */
  folder(): string;
  limits: Limits;
  hasJobs(): boolean;
  warn(text: string): void;
}

const WATCH_MS = 250;
const USUAL_SERVER_PORT = 5700;
const RESTARTED =
  "The sandbox was started anew, and its jobs were ended, since something that it must hide or guard has changed.";

/** A workspace's work under one confined mode. It outlasts any one sandbox, and keeps the temporary folder. */
export class Confinement {
  readonly mode: ConfinedMode;
  readonly #options: ConfinementOptions;
  readonly #scratch: string;
  readonly #temporary: string;
  readonly #nested: string[];
  readonly #ports: Ports;
  readonly #notes = new Set<string>();
  readonly #worktrees: Worktrees;
  #cache: string;
  #ruled: Area[] = [];
  #policy: Policy;
  #running: { sandbox: Sandbox; tripwires: Tripwires; folder: string; unwatch(): void } | null = null;
  #lastStart: Promise<unknown> = Promise.resolve();
  #proxy: Promise<Server> | undefined;
  #commands = 0;
  /** Something may have run since the last look, so a new guarded file may be the sandbox's and not the user's. */
  #mayHaveWorked = false;
  #watch: NodeJS.Timeout | undefined;
  #ended = false;

  constructor(mode: ConfinedMode, options: ConfinementOptions) {
    const { site, workspace } = options;
    sandboxProgram(site, workspace);
    this.mode = mode;
    this.#options = options;
    this.#nested = nestedRepositories(canonical(workspace));
    this.#scratch = makeScratch(site.places);
    this.#temporary = join(this.#scratch, "tmp");
    this.#cache = cacheFolder(site, workspace);
    this.#policy = this.#policyOnDisk();
    this.#worktrees = new Worktrees(this.#policy);
    this.#ports = new Ports({
      reserved: () => [USUAL_SERVER_PORT, Number(site.env.GPTME_SERVER_PORT)],
      carry: (client, port) => void (this.#running?.sandbox.carry(client, port) ?? client.destroy()),
      tell: (text) => this.#tell(text),
    });
  }

  /** Finds the files that the path rules name. */
  async survey(): Promise<void> {
    const { site, workspace, limits } = this.#options;
    this.#ruled = await ruledAreas(limits.rules(), canonical(workspace), site.places.home);
  }

  /** As the disk is now. */
  policy(): Policy {
    this.#policy = this.#worktrees.release(this.#policyOnDisk(), (path) => this.hostPath(path));
    return this.#policy;
  }

  /** Where the host finds what has this absolute path in the sandbox. */
  hostPath(path: string): string {
    const plain = normalize(path);
    const { own, path: folder } = areaOf(this.#policy.areas, plain);
    return own && folder === "/tmp" ? join(this.#temporary, relative(folder, plain)) : path;
  }

  shows(directory: string): boolean {
    const place = this.hostPath(directory);
    return existsSync(place) && areaOf(this.#policy.areas, canonical(place)).access !== "none";
  }

  /** A file tool's write is made from inside, where no link that is swapped in at the last moment can lead it out. */
  async write(place: string, text: string): Promise<void> {
    const isMoved = process.platform === "linux" && holds(this.#temporary, place);
    const path = isMoved ? join("/tmp", relative(this.#temporary, place)) : place;
    const sandbox = await this.running();
    await this.during(() => sandbox.order("write", { path, text }));
  }

  /** A sandbox in which the policy holds: the one that runs, or else a new one. */
  running(): Promise<Sandbox> {
    const started = this.#lastStart.then(() => this.#renew());
    this.#lastStart = started.catch(() => {});
    return started;
  }

  /** Watches the sandbox while it works. */
  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#commands++;
    this.#keepWatch();
    try {
      return await work();
    } finally {
      this.#commands--;
      this.#keepWatch();
      this.#sweep();
    }
  }

  /** What was blocked, and what became of the sandbox, since this was last called. */
  takeNotes(): string[] {
    const notes = [...this.#notes];
    this.#notes.clear();
    return notes;
  }

  async end(): Promise<void> {
    this.#ended = true;
    clearTimeout(this.#watch);
    await this.#lastStart;
    await this.#stop();
    removeFolder(this.#scratch);
  }

  #policyOnDisk(): Policy {
    const { site, workspace, folder, limits } = this.#options;
    const found = { temporary: this.#temporary, cache: this.#cache, nested: this.#nested, ruled: this.#ruled };
    const { scripts } = limits.configured();
    const skills = limits.skills().flatMap(({ place, isUsers }) => (isUsers ? place : []));
    return policyFor({ mode: this.mode, site, workspace, folder: folder(), scripts, skills, ...found });
  }

  #isAtWork(): boolean {
    return this.#commands > 0 || this.#options.hasJobs() || this.#running?.sandbox.hasDaemons() === true;
  }

  async #renew(): Promise<Sandbox> {
    if (this.#ended) throw new Refusal("unavailable", "The approval mode has changed. Make the call again.");
    const { site, workspace, folder, limits } = this.#options;
    if (this.#mayHaveWorked) this.#sweep();
    const old = this.#running?.sandbox;
    // Only a new sandbox can show a renamed conversation's files under their new name, which is not worth a job.
    if (old?.enforces(this.policy()) && (this.#running?.folder === folder() || this.#isAtWork())) return old;
    if (old?.alive && this.#isAtWork()) this.#tell(RESTARTED);
    await this.#stop();

    const cache = this.#makeCache();
    for (const name of SHOWN_OF_CONVERSATION) mkdirSync(join(folder(), name), { recursive: true, mode: 0o700 });
    const policy = this.policy();
    const env = withoutKeys(shellEnvironment(site.env), limits.configured().keyNames);
    const cargo = site.env.CARGO_HOME ?? join(site.places.home, ".cargo");
    const sandbox = new Sandbox({
      ...{ policy, cache, env, temporary: this.#temporary, scratch: this.#scratch },
      program: sandboxProgram(site, workspace),
      inside: join(site.programs, "segue-sandbox.cjs"),
      outerPath: pathOutside(workspace, site.env),
      // Cargo's home is its cache, but also holds the choice of a registry.
      links: [[join(cargo, "config.toml"), join(cache, "cargo", "config.toml")]],
      onProxyClient: (client) => void this.#serveProxy(client),
    });
    const tripwires = new Tripwires(policy);
    this.#running = { sandbox, tripwires, folder: folder(), unwatch: tripwires.watchGit((text) => this.#tell(text)) };
    await sandbox.environment;
    return sandbox;
  }

  /** Where the data folder cannot be written to, the caches last only as long as the temporary folder. */
  #makeCache(): string {
    try {
      mkdirSync(this.#cache, { recursive: true, mode: 0o700 });
    } catch {
      this.#cache = join(this.#scratch, "cache");
      mkdirSync(this.#cache, { recursive: true });
    }
    return this.#cache;
  }

  async #stop(): Promise<void> {
    await this.#running?.sandbox.end();
    if (this.#mayHaveWorked) this.#sweep();
    this.#running?.unwatch();
    this.#running = null;
    this.#ports.follow([]);
  }

  #keepWatch(): void {
    this.#mayHaveWorked = true;
    if (!this.#ended) this.#watch ??= setTimeout(() => void this.#look(), WATCH_MS).unref();
  }

  /** The last look comes after the last work has ended. No timer runs while the sandbox is idle. */
  async #look(): Promise<void> {
    const sandbox = this.#running?.sandbox;
    const isAtWork = sandbox?.alive === true && this.#isAtWork();
    this.#watch = undefined;
    this.#mayHaveWorked = isAtWork;
    try {
      this.#sweep();
      // A command that has just made a repository has uncovered nothing, but a file that was replaced from outside has.
      if (isAtWork && !sandbox.holdsItsMounts()) {
        this.#tell(RESTARTED);
        await sandbox.end();
      }
      const mayListen = isAtWork && sandbox.alive && process.platform === "linux";
      this.#ports.follow(mayListen ? await sandbox.order("ports", {}) : []);
    } catch {
      this.#ports.follow([]);
    }
    if (isAtWork) this.#keepWatch();
  }

  #sweep(): void {
    for (const text of this.#running?.tripwires.sweep() ?? []) this.#tell(text);
  }

  async #serveProxy(client: Socket): Promise<void> {
    const { site, limits } = this.#options;
    client.on("error", () => {});
    const refused = (reason: string): unknown =>
      this.#notes.size < 10 && this.#notes.add(`The sandbox blocked a connection. ${reason}`);
    this.#proxy ??= import("./proxy.ts").then(({ createProxy }) =>
      createProxy({ env: site.env, admit: (url, signal) => limits.admit(url, signal), refused }),
    );
    (await this.#proxy).emit("connection", client);
  }

  #tell(text: string): void {
    if (!this.#notes.has(text)) this.#options.warn(text);
    this.#notes.add(text);
  }
}
