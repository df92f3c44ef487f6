import type { Held } from "../../protocol/moves.ts";
import type { ApprovalMode } from "../../protocol/permissions.ts";
import type { Stage } from "../../store/departure.ts";

/** What the source says of a conversation. `work` and `need` are for the two sides alone. */
export interface MoveOffer {
  conversation: string;
  from: Stage["from"];
  /** Tells this conversation from another of the same name. */
  origin: string;
  home: string;
  folder: string;
  workspace: string;
  /** The name of the workspace's snapshots. */
  store: string;
  /** The top of the work. */
  root: string;
  /** The place that the work stands for: `root`, or for a worktree the checkout that it was made from. */
  project: string;
  /** `config.toml`, without keys. */
  config: string;
  work: unknown;
}

export interface Parcel {
  files: { path: string; bytes: number }[];
  travels: string[];
  stays: string[];
}

/** The most bytes of a file in one call. */
export const PIECE_BYTES = 256 * 1024;

/** The two sides of a move, in the order of their calls. `segue-link` answers each as `move/NAME`. */
export interface MoveCalls {
  describe(params: { move: string; conversation: string }): Promise<MoveOffer>;
  /** `typed` is the folder as the user gave it. */
  assess(params: {
    move: string;
    offer: MoveOffer;
    mode: ApprovalMode;
    typed?: string;
  }): Promise<{ to: Stage["from"]; folder: string; need: unknown }>;
  pack(params: { move: string; need: unknown }): Promise<Parcel>;
  /** Gives a piece, gzipped and in base64. */
  read(params: { move: string; path: string; at: number }): Promise<string>;
  write(params: { move: string; path: string; at: number; piece: string }): Promise<void>;
  /** After this the target keeps what it has, since the source may have committed. */
  check(params: { move: string; files: Parcel["files"]; held: Held }): Promise<void>;
  noteLeft(params: { move: string }): Promise<void>;
  /** May be repeated, by anyone who has seen the source's record. */
  finish(params: { move: string; conversation: string }): Promise<void>;
  /** For the source at any end, and for a target whose source has surely not committed. */
  discard(params: { move: string }): Promise<void>;
}
