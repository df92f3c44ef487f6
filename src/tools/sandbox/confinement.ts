import { existsSync, mkdirSync } from "node:fs";
import type { Server, Socket } from "node:net";
import { join, normalize, relative } from "node:path";
import { canonical } from "../../config/paths.ts";
import { pathOutside } from "../../config/programs.ts";
import type { Site } from "../../config/site.ts";
import type { ConfinedMode } from "../../protocol/permissions.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { Limits } from "../limits.ts";
import { shellEnvironment } from "../shell/environment.ts";
import { type Area, areaOf, holds, type Policy } from "./area.ts";
import { sandboxProgram } from "./availability.ts";
import { withoutKeys } from "./environment.ts";
import { cacheFolder, policyFor, ruledAreas } from "./policy.ts";
import { Ports } from "./ports.ts";
import { nestedRepositories } from "./runs-later.ts";
import { Sandbox } from "./sandbox.ts";
import { makeScratch, removeFolder } from "./scratch.ts";
import { Tripwires } from "./tripwires.ts";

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
/** A server that has left its shell is no job, and may begin to listen a little later. */
const WATCH_AFTER_MS = 3000;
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
  #ruled: Area[] = [];
  #policy: Policy;
  #running: { sandbox: Sandbox; tripwires: Tripwires } | null = null;
  #lastStart: Promise<unknown> = Promise.resolve();
  #proxy: Promise<Server> | undefined;
  #commands = 0;
  #watchUntil = 0;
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
    this.#policy = this.policy();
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
    const { site, workspace, folder, limits } = this.#options;
    const found = { temporary: this.#temporary, nested: this.#nested, ruled: this.#ruled };
    this.#policy = policyFor({
      mode: this.mode,
      site,
      workspace,
      folder: folder(),
      scripts: limits.configured().scripts,
      ...found,
    });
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
    this.#watch ??= setTimeout(() => void this.#look(), WATCH_MS).unref();
    try {
      return await work();
    } finally {
      this.#commands--;
      this.#watchUntil = Date.now() + WATCH_AFTER_MS;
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

  get #isAtWork(): boolean {
    return this.#commands > 0 || this.#options.hasJobs() || this.#ports.count > 0;
  }

  async #renew(): Promise<Sandbox> {
    if (this.#ended) throw new Refusal("unavailable", "The approval mode has changed. Make the call again.");
    if (this.#isAtWork) this.#sweep();
    const old = this.#running?.sandbox;
    if (this.#running && old?.enforces(this.policy())) return old;
    if (old?.alive && this.#isAtWork) this.#tell(RESTARTED);
    await this.#stop();

    const { site, workspace, folder, limits } = this.#options;
    const cache = cacheFolder(site, workspace);
    for (const each of [cache, join(folder(), "tool-outputs")]) mkdirSync(each, { recursive: true, mode: 0o700 });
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
    this.#running = { sandbox, tripwires: new Tripwires(policy) };
    await sandbox.environment;
    return sandbox;
  }

  async #stop(): Promise<void> {
    const wasAtWork = this.#isAtWork;
    await this.#running?.sandbox.end();
    if (wasAtWork) this.#sweep();
    this.#running = null;
    this.#ports.follow([]);
  }

  /** No timer runs while the sandbox is idle. */
  async #look(): Promise<void> {
    const sandbox = this.#running?.sandbox;
    try {
      if (sandbox?.alive && this.#isAtWork) this.#sweep();
      // A command that has just made a repository has uncovered nothing, but a file that was replaced from outside has.
      if (sandbox?.alive && this.#isAtWork && !sandbox.holdsItsMounts()) {
        this.#tell(RESTARTED);
        await sandbox.end();
      }
      this.#ports.follow(sandbox?.alive && process.platform === "linux" ? await sandbox.order("ports", {}) : []);
    } catch {
      this.#ports.follow([]);
    }
    const goesOn = !this.#ended && (this.#isAtWork || Date.now() < this.#watchUntil);
    this.#watch = goesOn ? setTimeout(() => void this.#look(), WATCH_MS).unref() : undefined;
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
