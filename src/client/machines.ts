import { setTimeout as delay } from "node:timers/promises";
import type { Site } from "../config/site.ts";
import type { DialMode } from "../protocol/dial.ts";
import type { LineChannel } from "../protocol/lines.ts";
import { type FarMachine, Moved, nameOf } from "../protocol/machines.ts";
import { isRefusal, Refusal } from "../protocol/refusal.ts";
import type { HostStatus } from "../protocol/requests.ts";
import { machineIdentity, readStage } from "../store/departure.ts";
import type { FarHosts } from "./far/hosts.ts";
import type { Manner } from "./far/ssh.ts";
import type { Hosts, Launch, ListedHost, ListOptions } from "./hosts.ts";

const MOST_HOPS = 8;
const LONGEST_PAUSE_MS = 5 * 60_000;

/** The connections of one process to other machines. Nothing of them loads until one is needed. */
export class Machines {
  readonly site: Site;
  /** How the next login is made. A terminal lets ssh ask only until it takes the keyboard itself. */
  manner: Manner = {};
  readonly #known = new Map<string | null, FarHosts>();
  /** How many logins in a row have failed. */
  readonly #failures = new Map<string | null, number>();

  constructor(site: Site) {
    this.site = site;
  }

  /** `null` is this machine, by way of its own link. */
  async reach(name: string | null, manner: Manner = this.manner): Promise<FarHosts> {
    const { FarHosts } = await import("./far/hosts.ts");
    const hosts = this.#known.get(name) ?? new FarHosts(this.site, name);
    this.#known.set(name, hosts);
    await hosts.connect(manner).catch((error) => {
      this.#failures.set(name, (this.#failures.get(name) ?? 0) + 1);
      throw error;
    });
    this.#failures.delete(name);
    return hosts;
  }

  /** An idle tab or editor tries for days, and a server may ban an address whose logins keep failing. */
  async pauseAfterFailures(name: string, signal?: AbortSignal): Promise<void> {
    const failures = this.#failures.get(name);
    if (!failures) return;
    await delay(Math.min(1000 * 2 ** failures, LONGEST_PAUSE_MS), null, { signal }).catch(() => {});
    signal?.throwIfAborted();
  }
}

/** The hosts of the machine that a view is on. When its conversation has moved, the view is on the other machine. */
export class FollowingHosts implements Hosts {
  readonly machines: Machines;
  readonly #local: Hosts;
  readonly #moves = new EventTarget();
  #on: string | null;
  #home = "";
  /** The machine of the last dial that connected. */
  #shown: string | null;
  /** The move that led here, which may not have been finished. */
  #move: string | undefined;

  constructor(machines: Machines, local: Hosts, on: string | null = null) {
    this.machines = machines;
    this.#local = local;
    this.#on = this.#shown = on;
  }

  get machine(): FarMachine | null {
    return this.#on === null ? null : { name: this.#on, home: this.#home };
  }

  async dial(launch: Launch, mode: DialMode, signal?: AbortSignal): Promise<LineChannel> {
    const { places } = this.machines.site;
    let [on, move] = [this.#on, this.#move];
    for (let hops = 0; ; hops++) {
      try {
        const channel = await this.#dialOn(on, launch, mode, signal, move);
        this.#move = undefined;
        this.#goTo(on);
        return channel;
      } catch (error) {
        if (hops === 0 && on !== null && launch.expect === "existing" && isRefusal(error, "missing")) {
          if (!(await import("./left-behind.ts")).isLeftBehind(places, launch.conversation))
            throw new Refusal("missing", error.message.includes(on) ? error.message : `On ${on}: ${error.message}`);
          on = null;
          continue;
        }
        if (!(error instanceof Moved) || hops === MOST_HOPS) {
          if (hops === 0 || !isRefusal(error)) throw error;
          throw new Refusal(
            error.kind,
            `${launch.conversation} has moved to ${on ?? "this machine"}. ${error.message}`,
          );
        }
        const { to } = error.departure;
        on = to.id === machineIdentity(places).id ? null : nameOf(to);
        move = error.departure.move;
        // The machine that it left may be shut down from now on.
        if (mode !== "open") [this.#on, this.#move] = [on, move];
        launch = { ...launch, expect: "existing" };
      }
    }
  }

  /** The far machine's link, if the view is on one. */
  async far(): Promise<FarHosts | null> {
    if (this.#on === null) return null;
    const hosts = await this.machines.reach(this.#on);
    this.#home = hosts.home;
    return hosts;
  }

  async list(options?: ListOptions): Promise<ListedHost[]> {
    return (await this.#current()).list(options);
  }

  watch(report: (hosts: HostStatus[]) => void, signal: AbortSignal): void {
    const here = new AbortController();
    const again = (): void => {
      here.abort();
      this.watch(report, signal);
    };
    this.#moves.addEventListener("moved", again, { once: true, signal });
    this.#current().then(
      (hosts) => hosts.watch(report, AbortSignal.any([signal, here.signal])),
      () => {},
    );
  }

  async stop(conversation: string, reason: "stop" | "released"): Promise<boolean> {
    return (await this.#current()).stop(conversation, reason);
  }

  async #dialOn(
    on: string | null,
    launch: Launch,
    mode: DialMode,
    signal?: AbortSignal,
    move?: string,
  ): Promise<LineChannel> {
    if (on === null) {
      const { conversation } = launch;
      if (move && readStage(this.machines.site.places, conversation)?.move === move)
        await (await (await this.machines.reach(null)).connect()).call("move/finish", { conversation, move });
      return this.#local.dial(launch, mode, signal);
    }
    if (mode === "await") await this.machines.pauseAfterFailures(on, signal);
    const hosts = await this.machines.reach(on);
    this.#home = hosts.home;
    return hosts.dial(launch, mode, signal, move);
  }

  #goTo(on: string | null): void {
    const hasMoved = this.#shown !== on;
    this.#on = this.#shown = on;
    if (hasMoved) this.#moves.dispatchEvent(new Event("moved"));
  }

  async #current(): Promise<Hosts> {
    return (await this.far()) ?? this.#local;
  }
}
