import type { DialMode } from "./link.ts";
import type { ListedConversation } from "./listing.ts";

const base = "/api/segue";
const conversation = (id: string): string => `${base}/conversations/${encodeURIComponent(id)}`;

/**
 * What the bundled web UI asks of its own server. The two ship together, so these routes are not a public API.
 * All but a POST to `session` need `Authorization: Bearer`. A failure is a `WebFailure`.
 */
export const webRoutes = {
  /** POST `{code, attempt?}`, with the one-time code from a link's `#code=`, gives `{token}`. GET checks a token. */
  session: `${base}/session`,
  /** POST gives `{code}`. */
  codes: `${base}/codes`,
  /** GET stays open while the server runs. Its body ends in a `ServerEnding`, unless the server dies. */
  lifeline: `${base}/lifeline`,
  /** A WebSocket, opened like `socket`, on which the server sends `ListingNews`. */
  news: `${base}/news`,
  /** GET gives `WebDefaults`. */
  defaults: `${base}/defaults`,
  /** GET `?workspace=&text=` gives the `Completions` of a skill's `/NAME`, or of the path that the text ends in. */
  completions: `${base}/completions`,
  /** POST `{workspace, text}`: the files that a first prompt would attach. */
  namedFiles: `${base}/named-files`,
  /** GET `?q=&limit=&follow=&follow=` gives `WebListing`. POST `{workspace?, model?, worktree?}` makes a conversation and gives `{id}`. */
  conversations: `${base}/conversations`,
  /** GET `?before=` gives a resting `ConversationState`, read from the disk with no host. */
  conversation,
  /** GET gives the bytes of a message's attachment. */
  file: (id: string, message: number, file: number): string => `${conversation(id)}/files/${message}/${file}`,
  /** GET succeeds if the server can reach the conversation's host. */
  host: (id: string): string => `${conversation(id)}/host`,
  /** POST a `MoveOrder`. The host tells how it goes. */
  move: (id: string): string => `${conversation(id)}/move`,
  /**
   * A WebSocket to the host, opened with the subprotocols of `socketProtocols`.
   * The socket opens at once, and the first request waits for the host.
   * When the server cannot reach a host it fails the first request with the refusal, and closes.
   */
  socket: (id: string, mode: DialMode): string => `${conversation(id)}/socket?mode=${mode}`,
};

/** An address for a conversation on another machine. It serves for the page, and for `file`, `host`, `move` and `socket`. */
export function onMachine(address: string, machine: string | null | undefined): string {
  return machine ? `${address}${address.includes("?") ? "&" : "?"}on=${encodeURIComponent(machine)}` : address;
}

export const SOCKET_PROTOCOL = "segue";
export const SOCKET_TOKEN_PREFIX = "bearer.";

/** A browser can set no header on a WebSocket, and an address ends up in logs. So the token rides here, as hex. */
export function socketProtocols(token: string): string[] {
  const hex = Array.from(new TextEncoder().encode(token), (byte) => byte.toString(16).padStart(2, "0"));
  return [SOCKET_PROTOCOL, SOCKET_TOKEN_PREFIX + hex.join("")];
}

/** A server sends a space on each lifeline this often, to show that it is not frozen. */
export const LIFELINE_BEAT_MS = 2000;

export type ServerEnding = "stopped" | "unused";

/** `changed`: the list may differ from any that was asked for earlier. `alive` comes every `NEWS_BEAT_MS`. */
export type ListingNews = "changed" | "alive";
export const NEWS_BEAT_MS = 15_000;

export interface WebFailure {
  error: string;
}

export interface WebDefaults {
  workspace: string;
  model: string | null;
  models: string[];
}

export interface WebListing {
  conversations: ListedConversation[];
  more: boolean;
  /** Whatever the search and the limit: the live ones, and those named by `follow` that still exist. */
  followed: ListedConversation[];
}
