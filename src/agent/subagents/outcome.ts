import { counted } from "../../protocol/amounts.ts";
import { splitMessage } from "../../protocol/calls/split.ts";
import type { Message, SubagentFacts } from "../../protocol/message.ts";
import { spentIn } from "../../protocol/spent.ts";
import { startOf } from "../../tools/text.ts";
import type { ToolResult } from "../../tools/tool.ts";

const LONGEST_ANSWER = 20_000;

/** Why a subagent gave no final answer. `cause` follows its name. */
export interface Shortfall {
  status: "failed" | "interrupted";
  cause: string;
}

/** Whether the messages end in a whole reply with no call. */
export function hasAnswered(messages: readonly Message[]): boolean {
  const last = messages.findLast(({ hide }) => !hide);
  const { cut, calls = [] } = last?.metadata?.segue ?? {};
  return last?.role === "assistant" && !cut && calls.length === 0;
}

/** The result of a call, from the messages that the subagent added for it. */
export function resultOf(
  { id, name }: Omit<SubagentFacts, "spent">,
  messages: readonly Message[],
  shortfall: Shortfall | null,
): ToolResult {
  const subagent = { id, name, spent: spentIn(messages) };
  const words = capped(messages.map(proseOf).findLast((text) => text !== "") ?? "");
  if (!shortfall) {
    const heading = `Subagent ${id} answered:\n\n`;
    const content = heading + words;
    return { status: "ok", content, shown: [[heading.length, content.length]], subagent };
  }
  const rest = "What it had changed stays changed, and it was not started again.";
  const content = `${words && `Its last words:\n${words}\n\n`}Subagent ${id} ${shortfall.cause}\n${rest}`;
  return { status: shortfall.status, content, subagent };
}

/** The result with a last paragraph, which the user sees too. */
export function withNote(result: ToolResult, note: string): ToolResult {
  const content = `${result.content}\n\n${note}`;
  return { ...result, content, shown: result.shown && [[result.shown[0]?.[0] ?? 0, content.length]] };
}

function proseOf(message: Message): string {
  if (message.role !== "assistant") return "";
  return splitMessage(message, { toolFormat: "markdown", tools: [] })
    .flatMap((segment) => (segment.kind === "text" ? segment.text : []))
    .join("\n\n")
    .trim();
}

function capped(text: string): string {
  const kept = startOf(text, LONGEST_ANSWER);
  if (kept === text) return text;
  return `${kept}\n[${counted(text.length - kept.length, "more character")} left out. A follow-up can ask for them.]`;
}
