import type { Lookup } from "../config/lookup.ts";
import type { Api } from "../config/user.ts";
import type { Account } from "./account.ts";
import { endpointOf } from "./endpoint.ts";
import { anthropic } from "./providers/anthropic.ts";
import { openai } from "./providers/openai.ts";
import { type ModelSpec, specOf } from "./spec.ts";
import { anthropicWire } from "./wires/anthropic.ts";
import { chatWire } from "./wires/chat.ts";
import { responsesWire } from "./wires/responses.ts";
import type { Target, Wire } from "./wires/wire.ts";

/** One model of an account, and how to ask it. */
export function targetOf(account: Account, name: string, lookup: Lookup): Target {
  const id = `${account.name}/${name}`;
  const endpoint = endpointOf(account, lookup);
  const wires: Record<Api, Wire> = {
    chat: chatWire(account.dialect?.(name) ?? {}),
    responses: responsesWire,
    messages: anthropicWire(endpoint.address),
  };
  const api = account.gateway.api ?? account.api?.(name, endpoint.address) ?? "chat";
  // Nothing tells which of OpenAI's two APIs a gateway serves a model over, but its answer.
  const isGuess = account.moved && !account.gateway.api && api !== "messages";
  return {
    id,
    name: account.proxied ? id : name,
    spec: specFor(account, name),
    endpoint,
    wire: wires[api],
    otherWire: isGuess ? wires[api === "chat" ? "responses" : "chat"] : undefined,
    conversationHeader: account.conversationHeader,
  };
}

export function specFor({ name: provider, resells, assume }: Account, name: string): ModelSpec {
  const own = specOf(`${provider}/${name}`);
  if (own.listed) return own;
  if (!resells) return { ...own, ...assume?.(name) };
  const bare = name.slice(name.lastIndexOf("/") + 1);
  const [maker, made] = bare.includes("claude") ? [anthropic, bare.replaceAll(".", "-")] : [openai, bare];
  const makers = specOf(`${maker.name}/${made}`);
  return makers.listed ? makers : { ...own, ...maker.assume?.(made) };
}
