import type { Model } from "../../models/model.ts";
import type { Message } from "../../protocol/message.ts";
import { inputOf, spentIn } from "../../protocol/spent.ts";
import { CONTEXT_PARTS, type ContextPart, type ContextUse } from "../../protocol/state.ts";
import { answerText } from "../aside.ts";
import type { Journal } from "../journal.ts";
import type { Parts } from "../scope.ts";
import { assembleContext, type Entry } from "./messages.ts";
import { messageTokens, sum, tokensIn } from "./tokens.ts";

const COMPACT_AT = 0.8;
const WINDOW_WITH_NO_MODEL = 128_000;
const LARGEST_SHOWN = 6;

interface Item {
  part: ContextPart;
  tokens: number;
  /** A name, or the message to take one from. */
  about: string | Message;
}

export async function contextUse(parts: Parts, model: Model | null): Promise<ContextUse> {
  const { journal, config, workspace } = parts;
  const window = model?.facts.contextWindow ?? WINDOW_WITH_NO_MODEL;
  const { sections, entries } = await assembleContext(parts, window);
  const native = config.current.settings.toolFormat === "tool";
  const schemas = native
    ? workspace.tools().tools.map(({ name, description, parameters }) => [name, description, parameters])
    : "";
  const items: Item[] = [
    { part: "prompt", tokens: tokensIn(sections.instructions), about: "system prompt" },
    { part: "tools", tokens: tokensIn(sections.tools + JSON.stringify(schemas)), about: "tool descriptions" },
    ...sections.files.map(({ path, text }): Item => ({ part: "files", tokens: tokensIn(text), about: path })),
    ...entries.map(({ message }): Item => ({ part: partOf(message), tokens: messageTokens(message), about: message })),
  ];

  const estimate = sum(items, ({ tokens }) => tokens);
  const counted = providerCount(journal, entries, model);
  // Some local servers count only what was not cached, or cut the prompt silently.
  const trusted = counted !== null && counted.total >= estimate / 2;
  const used = trusted ? counted.total : estimate;
  const scaled = (tokens: number): number => Math.round((tokens * used) / estimate);
  const shares = CONTEXT_PARTS.map((part) => [
    part,
    scaled(sum(items, (item) => (item.part === part ? item.tokens : 0))),
  ]);
  return {
    window,
    windowKnown: model?.facts.known ?? false,
    used,
    measured: trusted && counted.exact,
    compactAt: Math.floor(window * COMPACT_AT),
    parts: Object.fromEntries(shares),
    largest: largestOf(items).map(({ part, tokens, about }) => ({
      part,
      tokens: scaled(tokens),
      label: typeof about === "string" ? about : labelOf(about),
    })),
    instructionFiles: [
      ...new Set([
        ...(await workspace.prompt()).files.flatMap(({ path, instructs }) => (instructs ? [path] : [])),
        ...entries.flatMap(({ message }) => Object.keys(message.metadata?.segue?.instructions ?? {})),
      ]),
    ],
    spent: spentIn(journal.messages, journal.state.running),
  };
}

/** Without sorting them all, since each step asks. */
function largestOf(items: Item[]): Item[] {
  let largest: Item[] = [];
  for (const item of items) {
    if (item.tokens <= (largest[LARGEST_SHOWN - 1]?.tokens ?? -1)) continue;
    largest = [...largest, item].sort((a, b) => b.tokens - a.tokens).slice(0, LARGEST_SHOWN);
  }
  return largest;
}

/** The provider's count at its last reply, and an estimate for what came after. A later summary or edit voids it. */
function providerCount(
  { messages: log, editedBefore }: Journal,
  entries: Entry[],
  model: Model | null,
): { total: number; exact: boolean } | null {
  const at = log.findLastIndex(
    ({ metadata }) => metadata?.usage?.input_tokens !== undefined || metadata?.segue?.compaction,
  );
  const { usage, model: origin, segue } = log[at]?.metadata ?? {};
  if (!usage || segue?.compaction || at < editedBefore || origin !== model?.id) return null;
  const since = sum(entries, ({ index, message }) => (index > at ? messageTokens(message) : 0));
  return { total: inputOf(usage) + (usage.output_tokens ?? 0) + since, exact: since === 0 };
}

function partOf({ role, hide }: Message): ContextPart {
  return role === "system" && !hide ? "toolOutput" : "messages";
}

function labelOf(message: Message): string {
  const { role, metadata } = message;
  if (metadata?.segue?.compaction) return "summary of earlier messages";
  const content = role === "assistant" ? answerText(message) || "tool calls" : message.content;
  const about = metadata?.segue?.result?.summary ?? content.slice(0, 200).trim().split("\n")[0] ?? "";
  const who = metadata?.tool ?? { user: "you:", assistant: "reply:" }[role] ?? "output:";
  return `${who} ${about}`.slice(0, 60);
}
