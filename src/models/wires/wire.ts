import { basename } from "node:path";
import type { Usage } from "../../protocol/message.ts";
import type { Part, Prompt } from "../history/prompt.ts";
import type { ModelRequest } from "../model.ts";
import type { ReplySoFar } from "../reply/so-far.ts";
import type { ModelSpec } from "../spec.ts";

/** Where requests go, and with what. */
export interface Endpoint {
  /** The provider, as a message names it. */
  label: string;
  address: URL;
  key: string | undefined;
  /** Those that carry the key, and those that the user has added. */
  headers: Record<string, string>;
  /** Where the user sets the key, the address, and the API and headers. */
  keyPlace: string;
  addressPlace: string;
  gatewayPlace: string;
  proxy: string | undefined;
}

/** One model at one address. */
export interface Target {
  id: string;
  /** As the provider knows it. */
  name: string;
  spec: ModelSpec;
  endpoint: Endpoint;
  wire: Wire;
  /** Used instead if the server turns `wire` down. */
  otherWire?: Wire;
  conversationHeader?: string;
  /** Seconds that the server may say nothing, if the user has set that. */
  silence?: number;
}

/** One format of request and reply. */
export interface Wire {
  name: "anthropic" | "chat" | "responses";
  path: string;
  headers?: Record<string, string>;
  /** The ids that it takes for calls, if not the usual ones. */
  callId?: RegExp;
  body(prompt: Prompt, request: ModelRequest, target: Target): object;
  reader(reply: ReplySoFar): Reader;
}

/** Each wire declares the shapes that it expects. One that a server breaks ends the try with a named failure. */
export interface Reader {
  /** One event of a stream. Returns whether it is the last. */
  event(data: object): boolean;
  /** A reply that was not streamed. */
  whole(data: object): void;
}

export function bearer(key: string): Record<string, string> {
  return { authorization: `Bearer ${key}` };
}

/** Names the conversation to a provider's cache. A request that stands alone has nothing to find there. */
export function cacheKey({ aside, folder }: ModelRequest): string | undefined {
  return aside === "alone" ? undefined : encodeURIComponent(basename(folder)).slice(-64);
}

/** The tools to declare: none unless calls are native. Not every provider lets a schema name its dialect. */
export function declaredTools({ format, tools }: ModelRequest): ModelRequest["tools"] | undefined {
  if (format !== "tool" || tools.length === 0) return undefined;
  return tools.map(({ name, description, parameters: { $schema: _, ...parameters } }) => ({
    name,
    description,
    parameters,
  }));
}

export function dataUrl({ mediaType, base64 }: Extract<Part, { kind: "image" }>): string {
  return `data:${mediaType};base64,${base64}`;
}

export function tokens(count: unknown): number {
  return typeof count === "number" && count > 0 ? count : 0;
}

/** OpenAI counts cached tokens as part of the input; the log counts them apart. */
export function splitUsage(input: unknown, output: unknown, read: unknown, written: unknown): Usage {
  return {
    input_tokens: Math.max(0, tokens(input) - tokens(read) - tokens(written)),
    output_tokens: tokens(output),
    cache_read_tokens: tokens(read) || undefined,
    cache_creation_tokens: tokens(written) || undefined,
  };
}
