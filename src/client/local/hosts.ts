import type { Site } from "../../config/site.ts";
import type { LineChannel } from "../../protocol/lines.ts";
import type { DialMode } from "../../protocol/link.ts";
import { ConnectionCut, Peer } from "../../protocol/peer.ts";
import type { HostStatus } from "../../protocol/requests.ts";
import type { Hosts, Launch, ListedHost, ListOptions } from "../hosts.ts";
import { connectToHost } from "./connect.ts";
import { dialHost, type Starter } from "./dial.ts";
import { hostRecords } from "./records.ts";

const ANSWER_MS = 20_000;

/** The hosts of this machine, found by their records and sockets in the runtime folder. */
export class LocalHosts implements Hosts {
  readonly #site: Site;
  readonly #starter: Starter;

  constructor(site: Site, starter: Starter) {
    this.#site = site;
    this.#starter = starter;
  }

  dial(launch: Launch, mode: DialMode, signal?: AbortSignal): Promise<LineChannel> {
    return dialHost(this.#site, this.#starter, launch, mode, signal).finally(() => this.#starter.spare?.dismiss());
  }

  async list({ only, patienceMs = ANSWER_MS }: ListOptions = {}): Promise<ListedHost[]> {
    const { places } = this.#site;
    const { statusOfHost } = await import("./status.ts");
    const pids = new Map(hostRecords(places).map(({ conversation, pid }) => [conversation, pid]));
    const look = (conversation: string, pid: number): Promise<ListedHost[]> =>
      statusOfHost(places, conversation, AbortSignal.timeout(patienceMs)).then(
        (status) => (status ? [{ conversation, pid: status.pid, status }] : []),
        () => [{ conversation, pid, status: null }],
      );
    const wanted = [...pids].filter(([id]) => only === undefined || id === only).sort(([a], [b]) => (a < b ? -1 : 1));
    return (await Promise.all(wanted.map(([id, pid]) => look(id, pid)))).flat();
  }

  watch(report: (hosts: HostStatus[]) => void, signal: AbortSignal): void {
    void import("./watch.ts").then(({ watchHosts }) => watchHosts(this.#site.places, report, signal));
  }

  async stop(conversation: string, reason: "stop" | "released"): Promise<boolean> {
    const channel = await connectToHost(this.#site.places, conversation);
    if (!channel) return false;
    const peer = new Peer(channel, {});
    try {
      await peer.request("host/stop", { reason });
    } catch (error) {
      if (!(error instanceof ConnectionCut)) throw error;
    } finally {
      peer.close();
    }
    return true;
  }
}
