import type { NativeCall } from "../../protocol/calls/native.ts";

/** A history that any provider accepts: it begins and ends with the user, alternates, and answers every call once. */
export interface Prompt {
  system: string;
  messages: (UserMessage | ModelMessage)[];
  /** All that this model has refused so far. */
  without: Optional[];
}

export interface UserMessage {
  role: "user";
  /** One for each call of the message before, in the same order. */
  results: CallResult[];
  parts: Part[];
}

export interface ModelMessage {
  role: "assistant";
  parts: ModelPart[];
}

export interface CallResult {
  id: string;
  text: string;
  failed: boolean;
}

export type Part = { kind: "text"; text: string } | Image;

export interface Image {
  kind: "image";
  file: string;
  /** Tells it from another image that had the same path. */
  id: string;
  mediaType: string;
  /** The longer side, in pixels. */
  side: number;
  base64: string;
}

export type ModelPart =
  { kind: "text"; text: string } | { kind: "call"; call: NativeCall } | { kind: "kept"; item: KeptItem };

/** Reasoning, a signature or the like, in its wire's own form. */
export type KeptItem = Record<string, unknown>;

/** What a provider may refuse, and a request can do without. `api` is the wire that is tried first. */
export type Optional = "reasoning" | "images" | `image:${string}` | "summaries" | "usage" | "eagerInput" | "api";

/** A reply's `metadata.segue.provider`. It is sent back only to the model and over the wire that it came from. */
export interface ProviderRecord {
  wire: string;
  /** Each with its place: how much text and how many calls came before it. */
  kept?: { item: KeptItem; text: number; calls: number }[];
  /** What this model refused in the request for this reply, so that it is not offered again at every step. */
  refused?: Optional[];
}
