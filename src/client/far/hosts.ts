import { setTimeout as delay } from "node:timers/promises";
import type { Site } from "../../config/site.ts";
import type { DialMode } from "../../protocol/dial.ts";
import type { LineChannel } from "../../protocol/lines.ts";
import { checkMachineName, Moved } from "../../protocol/machines.ts";
import { ConnectionCut, Peer } from "../../protocol/peer.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { HostStatus } from "../../protocol/requests.ts";
import type { Hosts, Launch, ListedHost, ListOptions } from "../hosts.ts";
import type { Call, LinkCalls } from "./calls.ts";
import { logIn, type Manner, startOwnLink } from "./ssh.ts";
import { Wire } from "./wire.ts";

const PATIENCE_SECONDS = 6;
const UNUSED_MS = 60_000;
const WATCH_AGAIN_MS = 2000;

/** One run of `segue-link`. What is asked of it ends with it, and is not asked again. */
export interface Session {
  home: string;
  call<Answer>(name: string, params: unknown): Promise<Answer>;
  open(): { number: number; channel: LineChannel };
}

/** The hosts of another machine, all over one ssh. With no name, those of this one, by way of its own link. */
export class FarHosts implements Hosts {
  readonly name: string | null;
  /** Known once it has been reached. */
  home = "";
  readonly #site: Site;
  #session: Promise<Session> | null = null;
  #wentSilent = false;

  constructor(site: Site, name: string | null) {
    this.#site = site;
    this.name = name && checkMachineName(name);
  }

  /** Logs in, unless it has. */
  connect(manner: Manner = {}): Promise<Session> {
    this.#session ??= this.#begin(manner).catch((error) => {
      this.#session = null;
      throw error;
    });
    return this.#session;
  }

  readonly call: Call<LinkCalls> = async (name, params) => (await this.connect()).call(name, params);

  async dial(launch: Launch, mode: DialMode, signal?: AbortSignal, move?: string): Promise<LineChannel> {
    const session = await this.connect();
    signal?.throwIfAborted();
    const { number, channel } = session.open();
    const giveUp = (): void => channel.close();
    signal?.addEventListener("abort", giveUp);
    try {
      const params = { channel: number, launch, mode, move, on: this.name ?? undefined };
      const departure = await unlessAborted(session.call<ReturnType<LinkCalls["dial"]>>("dial", params), signal);
      if (departure) throw new Moved(launch.conversation, departure);
      return channel;
    } catch (error) {
      giveUp();
      throw error;
    } finally {
      signal?.removeEventListener("abort", giveUp);
    }
  }

  list(options: ListOptions = {}): Promise<ListedHost[]> {
    return this.call("list", options);
  }

  watch(report: (hosts: HostStatus[]) => void, signal: AbortSignal): void {
    const follow = async (): Promise<void> => {
      const { open, call } = await this.connect();
      const { number, channel } = open();
      const ended = new Promise<void>((resolve) => channel.listen((text) => report(JSON.parse(text)), resolve));
      await unlessAborted(Promise.all([call("watch", { channel: number }), ended]), signal).finally(channel.close);
    };
    void (async () => {
      for (; !signal.aborted; await delay(WATCH_AGAIN_MS, null, { ref: false })) await follow().catch(() => {});
    })();
  }

  stop(conversation: string, reason: "stop" | "released"): Promise<boolean> {
    return this.call("stop", { conversation, reason });
  }

  async #begin(manner: Manner): Promise<Session> {
    const { name } = this;
    const { child, greeting } = await (name === null
      ? startOwnLink(this.#site)
      : logIn(this.#site, name, { ...manner, alone: this.#wentSilent }));
    this.home = greeting.home;
    let [calls, numbers] = [0, 0];
    const wire = new Wire(child.stdout, child.stdin, {
      patience: name === null ? Number.POSITIVE_INFINITY : PATIENCE_SECONDS,
      onCut: (wasSilent) => {
        if (!child.stdin.writableEnded) this.#session = null;
        this.#wentSilent = wasSilent;
        clearInterval(unused);
        child.kill("SIGKILL");
      },
    });
    const unused = setInterval(() => {
      if (calls > 0 || wire.channels > 1) return;
      this.#session = null;
      clearInterval(unused);
      wire.close();
    }, UNUSED_MS).unref();
    const peer = new Peer(wire.channel(0), {});
    const lost = new Refusal("unavailable", `The connection to ${name ?? "this machine's segue-link"} was lost.`);
    return {
      home: greeting.home,
      open: () => ({ number: ++numbers, channel: wire.channel(numbers) }),
      async call<Answer>(method: string, params: unknown) {
        calls++;
        unused.refresh();
        try {
          return await peer.request<Answer>(method, params);
        } catch (error) {
          throw error instanceof ConnectionCut ? lost : error;
        } finally {
          calls--;
        }
      },
    };
  }
}

function unlessAborted<Value>(work: Promise<Value>, signal?: AbortSignal): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
