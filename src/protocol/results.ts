import type { Message, ResultFacts } from "./message.ts";

/** A call's result as views draw it. */
export interface ToolResultRow extends Omit<ResultFacts, "shown"> {
  index: number;
  /** All that the model was told. */
  text: string;
  files: string[];
  /** What the call put out, without the words and fences that are for the model. */
  output(): string;
}

export function resultRow({ content, files = [], metadata }: Message, index: number): ToolResultRow {
  const { shown, ...facts } = metadata?.segue?.result ?? { status: statusInText(content) };
  const output = (): string =>
    Array.isArray(shown) ? shown.map((span) => content.slice(span?.[0], span?.[1])).join("\n") : outputInText(content);
  return { index, text: content, files, ...facts, change: facts.change ?? changeInSummary(facts), output };
}

// gptme and Segue's first release kept less beside a result's text. What follows reads the rest from the text.

function statusInText(content: string): ResultFacts["status"] {
  if (/^(Declined by user|User chose not to execute)/.test(content)) return "declined";
  return /^Error/.test(content) || /\nReturn code: -?[1-9]\d*\s*$/.test(content.slice(-40)) ? "failed" : "ok";
}

function changeInSummary({ diff, summary = "" }: ResultFacts): ResultFacts["change"] {
  const [, path, added, removed] = (diff && /^(.*) \+(\d+) -(\d+)$/.exec(summary)) || [];
  return path === undefined ? undefined : { path, added: Number(added), removed: Number(removed) };
}

/** The text is Markdown, in which the command is repeated and the output is fenced. */
function outputInText(content: string): string {
  const lines: string[] = [];
  let fence: { ticks: string; repeatsCommand: boolean } | null = null;
  let afterHeading = false;
  for (const line of content.split(/\r?\n/)) {
    const [, ticks, info] = /^(`{3,})([^`]*)$/.exec(line) ?? [];
    if (ticks && !fence) fence = { ticks, repeatsCommand: afterHeading && info === "bash" };
    else if (line === fence?.ticks) fence = null;
    else if (!fence && /^Ran (allowlisted )?command/.test(line)) afterHeading = true;
    else if (fence ? !fence.repeatsCommand : line.trim() !== "") lines.push(line);
  }
  return lines.join("\n");
}
