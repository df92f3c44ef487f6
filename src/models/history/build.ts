import type { Message } from "../../protocol/message.ts";
import type { ModelRequest } from "../model.ts";
import type { Target } from "../wires/wire.ts";
import { Exchanges, isResult, recordOf, type Terms } from "./exchanges.ts";
import { withImagesThatFit } from "./images.ts";
import type { Optional, Prompt } from "./prompt.ts";

const FORMAT_CHANGED = "Some earlier replies call tools in a form that no longer runs. Use only the current one.";

/** What each thread's last request was made from. */
const threads = new WeakMap<object, { key: string; exchanges: Exchanges }>();

/** The one place where a log becomes a request. A longer log only adds to it, so that providers can cache. */
export function buildPrompt(request: ModelRequest, target: Target, without: readonly Optional[] = []): Prompt {
  const { messages: log, folder, format, thread = request } = request;
  const refusals = refusalsIn(log, target);
  const offeredFrom = (what: Optional): number =>
    without.includes(what) ? Infinity : (refusals.findLast(({ refused }) => refused.includes(what))?.at ?? 0);
  const spoken = log.findIndex((message) => message.role !== "system" || isResult(message));
  const terms: Terms = {
    format,
    tools: request.tools.map(({ name }) => name),
    folder,
    start: spoken < 0 ? log.length : spoken,
    reasoningFrom: offeredFrom("reasoning"),
    imagesFrom: target.spec.vision ? offeredFrom("images") : Infinity,
  };
  const key = JSON.stringify([terms, target.id, target.wire.name]);
  const last = threads.get(thread);
  const exchanges = last?.key === key && last.exchanges.leadsTo(log) ? last.exchanges : new Exchanges(terms, target);
  threads.set(thread, { key, exchanges });
  const messages = exchanges.messagesOf(log);

  const opening = log.slice(0, terms.start).map(({ content }) => content);
  if (exchanges.hasOtherForm) opening.push(FORMAT_CHANGED);
  const system = opening.filter((text) => text.trim() !== "").join("\n\n");
  const prompt = { system, messages, without: [...refusals.flatMap(({ refused }) => refused), ...without] };
  return exchanges.hasFiles ? withImagesThatFit(prompt, target) : prompt;
}

/** All that this model has refused over this wire, as the log tells. */
export function refusedIn(log: readonly Message[], target: Target): Optional[] {
  return refusalsIn(log, target).flatMap(({ refused }) => refused);
}

function refusalsIn(log: readonly Message[], target: Target): { at: number; refused: Optional[] }[] {
  const refusals: { at: number; refused: Optional[] }[] = [];
  log.forEach((message, at) => {
    const refused = message.role === "assistant" && recordOf(message, target)?.refused;
    if (refused) refusals.push({ at, refused });
  });
  return refusals;
}
