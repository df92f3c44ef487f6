import type { JSONSchema7 } from "json-schema";
import type { Message, ToolCall, ToolFormat } from "../protocol/message.ts";
import type { Effort, Reply, Retry } from "../protocol/state.ts";

export interface ModelFacts {
  contextWindow: number;
  /** False when a default stands in for the window. */
  known: boolean;
  maxOutput: number;
  nativeCalls: boolean;
}

export interface Model {
  /** `provider/name`, as it is saved. */
  id: string;
  facts: ModelFacts;
  /** Retries by itself. An interrupt resolves, with a reply marked as cut. Otherwise it throws a `ModelFailure`. */
  generate(request: ModelRequest, progress: ReplyProgress, signal: AbortSignal): Promise<ModelReply>;
}

export interface ModelRequest {
  /** Log messages, the system prompt first. Their calls and results need not pair up. */
  messages: readonly Message[];
  /** Requests with the same thread mostly go on from each other, so the work on their earlier messages is kept. */
  thread?: object;
  tools: readonly { name: string; description: string; parameters: JSONSchema7 }[];
  format: ToolFormat;
  stream: boolean;
  /** The conversation's folder: it holds copies of attachments, and its name keys the provider's cache. */
  folder: string;
  effort?: Effort;
  temperature?: number;
  topP?: number;
  maxTokens?: number;
  /** How often to try again; the default suits a turn. */
  retries?: number;
  /**
   * The request is no part of the conversation. It stands `alone`, as a title does, and is not worth caching; or it
   * is asked `onContext`, and must be sent as a step is to be read from the cache.
   */
  aside?: "alone" | "onContext";
}

export interface ReplyProgress {
  grew?(part: keyof Reply, text: string): void;
  /** A try failed, and the next comes at `retry.at`. */
  waiting?(retry: Retry): void;
  /** The next try begins, and what grew so far is dropped. */
  restarted?(): void;
}

export interface ModelReply {
  /** Ready for the log but for its timestamp; `null` when an interrupt came before any text. */
  message: Message | null;
  /** The calls to run, in order. None when the reply was cut. */
  calls: ToolCall[];
  /** What to tell the model about a call that it wrote and that cannot run, such as an unclosed one. */
  problem?: string;
  /** The reply stopped at the output limit. */
  truncated?: boolean;
}

export type FailureKind = "auth" | "notFound" | "rateLimit" | "overflow" | "unreachable" | "other";

/** A failure's message names the cause and the next step, and never holds a key. */
export class ModelFailure extends Error {
  readonly kind: FailureKind;
  /** The text that arrived before the failure, marked as cut. */
  readonly partial: Message | null;
  /** The model's real context window, when an overflow error states it. */
  readonly window?: number;

  constructor(kind: FailureKind, message: string, partial: Message | null = null, window?: number) {
    super(message);
    this.kind = kind;
    this.partial = partial;
    this.window = window;
  }
}
