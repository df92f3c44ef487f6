import type { Channel } from "./peer.ts";

/**
 * What to do when a conversation has no host: `open` starts one, `recover` starts one that takes over from the last,
 * `join` refuses, and `await` waits until someone else has started one.
 */
export const DIAL_MODES = ["open", "recover", "join", "await"] as const;
export type DialMode = (typeof DIAL_MODES)[number];
/** The signal gives up a dial that has not connected yet. `conversation` is its name now, which a rename changes. */
export type Dial = (mode: DialMode, signal: AbortSignal, conversation: string) => Promise<Channel>;

/** After this many crashes in a row, `recover` is refused. */
export const MOST_CRASHES = 5;
