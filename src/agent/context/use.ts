import type { Model } from "../../models/model.ts";
import type { Message } from "../../protocol/message.ts";
import { inputOf, NOTHING_SPENT, spentIn } from "../../protocol/spent.ts";
import { CONTEXT_PARTS, type ContextPart, type ContextUse } from "../../protocol/state.ts";
import { lastIndexWhere, tally } from "../../store/tally.ts";
import { answerText } from "../aside.ts";
import type { Journal } from "../journal.ts";
import type { Parts } from "../scope.ts";
import type { Entry } from "./entries.ts";
import { assembleContext } from "./messages.ts";
import { sum, tokensIn } from "./tokens.ts";

const COMPACT_AT = 0.8;
const WINDOW_WITH_NO_MODEL = 128_000;
const LARGEST_SHOWN = 6;
/** Of a message, for its label. */
const MOST_PARSED = 50_000;

type Item = Entry | { part: ContextPart; tokens: number; about: string };

const lastCountIn = lastIndexWhere(
  ({ metadata }) => metadata?.usage?.input_tokens !== undefined || metadata?.segue?.compaction,
);
const spentSoFar = tally(NOTHING_SPENT, (spent, message) => spentIn([message], [{ subagent: { spent } }]));

interface ContextSize extends Pick<ContextUse, "window" | "used" | "measured" | "compactAt"> {
  /** What comes before the messages. */
  opening: Item[];
  entries: Entry[];
  /** The sum of both, which `used` may correct. */
  estimate: number;
}

/** How full the window is. Each step asks, so the breakdown is left to `contextUse`. */
export async function contextSize(parts: Parts, model: Model | null): Promise<ContextSize> {
  const { journal, config, workspace } = parts;
  const window = model?.facts.contextWindow ?? WINDOW_WITH_NO_MODEL;
  const { sections, entries } = await assembleContext(parts, window);
  const native = config.current.settings.toolFormat === "tool";
  const schemas = native
    ? workspace.tools().tools.map(({ name, description, parameters }) => [name, description, parameters])
    : "";
  const opening: Item[] = [
    { part: "prompt", tokens: tokensIn(sections.instructions), about: "system prompt" },
    { part: "tools", tokens: tokensIn(sections.tools + JSON.stringify(schemas)), about: "tool descriptions" },
    ...sections.files.map(({ path, text }): Item => ({ part: "files", tokens: tokensIn(text), about: path })),
  ];
  const estimate = sum(opening, ({ tokens }) => tokens) + sum(entries, ({ tokens }) => tokens);
  const counted = providerCount(journal, entries, model);
  // Some local servers count only what was not cached, or cut the prompt silently.
  const trusted = counted !== null && counted.total >= estimate / 2;
  const used = trusted ? counted.total : estimate;
  const compactAt = Math.floor(window * COMPACT_AT);
  return { window, used, measured: trusted && counted.exact, compactAt, opening, entries, estimate };
}

export async function contextUse(parts: Parts, model: Model | null): Promise<ContextUse> {
  const { journal, workspace } = parts;
  const { window, used, measured, compactAt, opening, entries, estimate } = await contextSize(parts, model);
  const items = opening.concat(entries);
  const estimates = new Map<ContextPart, number>();
  for (const { part, tokens } of items) estimates.set(part, (estimates.get(part) ?? 0) + tokens);
  const scaled = (tokens: number): number => Math.round((tokens * used) / estimate);
  const shares = CONTEXT_PARTS.map((part) => [part, scaled(estimates.get(part) ?? 0)]);
  return {
    window,
    windowKnown: model?.facts.known ?? false,
    used,
    measured,
    compactAt,
    parts: Object.fromEntries(shares),
    largest: largestOf(items).map((item) => ({
      part: item.part,
      tokens: scaled(item.tokens),
      label: "about" in item ? item.about : labelOf(item.message),
    })),
    instructionFiles: [
      ...new Set([
        ...(await workspace.prompt()).files.flatMap(({ path, instructs }) => (instructs ? [path] : [])),
        ...entries
          .filter(({ message }) => message.metadata?.segue?.instructions)
          .flatMap(({ message }) => Object.keys(message.metadata?.segue?.instructions ?? {})),
      ]),
    ],
    spent: spentIn([], [{ subagent: { spent: spentSoFar(journal.messages) } }, ...journal.state.running]),
  };
}

/** Without sorting them all, since views are told after each message. */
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
  const at = lastCountIn(log);
  const { usage, model: origin, segue } = log[at]?.metadata ?? {};
  if (!usage || segue?.compaction || at < editedBefore || origin !== model?.id) return null;
  const since = sum(entries, ({ index, tokens }) => (index > at ? tokens : 0));
  return { total: inputOf(usage) + (usage.output_tokens ?? 0) + since, exact: since === 0 };
}

/** The largest messages take long to parse, and stay the largest for many steps. */
const labels = new WeakMap<Message, string>();

function labelOf(message: Message): string {
  const label = labels.get(message) ?? describe(message);
  labels.set(message, label);
  return label;
}

function describe(message: Message): string {
  const { role, metadata } = message;
  if (metadata?.segue?.compaction) return "summary of earlier messages";
  const start = { ...message, content: message.content.slice(0, MOST_PARSED) };
  const content = role === "assistant" ? answerText(start) || "tool calls" : start.content;
  const about = metadata?.segue?.result?.summary ?? content.slice(0, 200).trim().split("\n")[0] ?? "";
  const who = metadata?.tool ?? { user: "you:", assistant: "reply:" }[role] ?? "output:";
  return `${who} ${about}`.slice(0, 60);
}
