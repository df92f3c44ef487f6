import type { LineChannel } from "../protocol/lines.ts";
import type { DialMode } from "../protocol/link.ts";
import type { FarMachine } from "../protocol/machines.ts";
import type { HostLaunch, HostStatus } from "../protocol/requests.ts";

export type Launch = Omit<HostLaunch, "source" | "cwd">;

export interface ListedHost {
  conversation: string;
  /** For people to read. Only the conversation names a host to `Hosts`. */
  pid: number;
  /** `null` when the host does not answer. */
  status: HostStatus | null;
}

export interface ListOptions {
  /** Lists this conversation's host alone. */
  only?: string;
  /** A host that takes longer is listed as not answering. */
  patienceMs?: number;
}

/** The hosts of one machine. */
export interface Hosts {
  /** Set when that is another machine than this. */
  readonly machine?: FarMachine | null;
  /** Connects to a conversation's host. The signal gives up a dial that has not connected, which rejects with its reason. */
  dial(launch: Launch, mode: DialMode, signal?: AbortSignal): Promise<LineChannel>;
  /** In the order of their conversations. */
  list(options?: ListOptions): Promise<ListedHost[]>;
  /** Reports the hosts that answer: soon, without waiting for a frozen one, and then at each change. */
  watch(report: (hosts: HostStatus[]) => void, signal: AbortSignal): void;
  /** Resolves once the conversation's lock is free; `false` when there was no host. */
  stop(conversation: string, reason: "stop" | "released"): Promise<boolean>;
}
