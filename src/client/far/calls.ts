import type { DialMode } from "../../protocol/dial.ts";
import type { Nested } from "../../protocol/families.ts";
import type { ConversationSummary } from "../../protocol/listing.ts";
import type { Departure } from "../../protocol/machines.ts";
import type { ListOptions as Query } from "../../store/list.ts";
import type { Choice } from "../choice.ts";
import type { Launch, ListedHost, ListOptions } from "../hosts.ts";

/** What `segue-link` answers on channel 0. `channel` is a number that the caller has just opened. */
export interface LinkCalls {
  /**
   * Joins the channel to the host, or says where the conversation went. `move` first finishes that move.
   * `on` is the caller's name for this machine.
   */
  dial(params: { channel: number; launch: Launch; mode: DialMode; move?: string; on?: string }): Departure | null;
  /** Sends each list of statuses on the channel. */
  watch(params: { channel: number }): null;
  list(params: ListOptions): ListedHost[];
  stop(params: { conversation: string; reason: "stop" | "released" }): boolean;
  conversations(params: Omit<Query, "listsBlank">): Nested<ConversationSummary>[];
  choose(params: Choice): Launch;
  /** The absolute form of a path, as the user typed it on a machine with that home. */
  resolve(params: { path: string; home: string }): string;
  attachment(params: { conversation: string; message: number; file: number }): { base64: string; name: string };
}

export type Call<Table> = <Name extends keyof Table & string>(
  name: Name,
  params: Table[Name] extends (params: infer Params) => unknown ? Params : never,
) => Promise<Table[Name] extends (params: never) => infer Answer ? Awaited<Answer> : never>;
