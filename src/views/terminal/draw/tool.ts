import { stripVTControlCharacters } from "node:util";
import { counted, shortDuration } from "../../../protocol/amounts.ts";
import type { ResultFacts, SubagentFacts } from "../../../protocol/message.ts";
import type { ToolResultRow } from "../../../protocol/results.ts";
import type { Preview, RunningTool, SubagentProgress } from "../../../protocol/state.ts";
import { subagentWords } from "../../../protocol/subagents.ts";
import { callText, type ToolRow } from "../../../protocol/transcript.ts";
import { exact } from "../../../protocol/visible.ts";
import { clip, hang, type Layout, type Line, linesOf, lineWidth, type Span, span } from "../text/line.ts";
import type { Style } from "../text/palette.ts";
import { diffLines } from "./diff.ts";
import { Highlighter } from "./highlight.ts";

/** `brief` adds the first lines of a diff or the last of an output, for a screen where a row cannot be opened. */
export type Detail = "closed" | "brief" | "open";

const STATUSES: Record<ResultFacts["status"], { mark: string; style: Style; word: string }> = {
  ok: { mark: "✓", style: "good", word: "" },
  failed: { mark: "✗", style: "bad", word: "failed" },
  declined: { mark: "✗", style: "warning", word: "declined" },
  interrupted: { mark: "✗", style: "warning", word: "interrupted" },
  unknown: { mark: "?", style: "warning", word: "outcome unknown" },
};
const BRIEF = { output: 8, diff: 40, failure: 3 };
const GUTTER = [span("  │ ", "dim")];

const WAY_IN = "  ↳ ";

export function toolLines(row: ToolRow, layout: Layout, detail: Detail): Line[] {
  return callLines(row, layout, detail).toSpliced(1, 0, ...subagentLines(row.result?.subagent, layout.width));
}

/** Whether this is the line that names a call's subagent. */
export const namesSubagent = (line: Line): boolean => line[0]?.text === WAY_IN;

function subagentLines(subagent: (SubagentFacts & Partial<SubagentProgress>) | undefined, width: number): Line[] {
  if (!subagent) return [];
  const { id, state } = subagent;
  // A name begins with its parent's, so its end is what tells it from the others.
  const room = state ? Math.floor(width / 3) : Infinity;
  const name = id.length > room ? `…${[...id].slice(1 - room).join("")}` : id;
  const words = subagentWords(subagent).map((word) => ` · ${word}`);
  const style = state === "approval" || state === "silent" ? "warning" : "dim";
  return [clip([span(WAY_IN, "dim"), span(name, "accent"), span(exact(words.join("")), style)], width)];
}

function callLines(row: ToolRow, layout: Layout, detail: Detail): Line[] {
  const { tool, summary, call, result } = row;
  const { width } = layout;
  const isOpen = detail === "open" || result?.byUser;
  const given = isOpen && call && !result?.diff ? callText(call).trim() : "";
  const input = given === "" || summary.includes(given) ? [] : previewLines({ kind: "text", text: given }, layout);
  if (!result) return [heading(span("○", "dim"), tool, summary, "", width), ...input];

  const { mark, style, word } = STATUSES[result.status];
  const output = result.diff ? [] : resultOutput(result);
  const time = (result.ms ?? 0) >= 1000 ? shortDuration(result.ms ?? 0) : "";
  const size = !isOpen && output.length > 1 ? counted(output.length, "line") : "";
  const head = heading(span(mark, style), tool, summary, [word, size, time].filter(Boolean).join(" · "), width);
  if (isOpen) {
    const body = result.diff ? diffLines(result.diff, layout) : output.flatMap((line) => outputLines(line, layout));
    return [head, ...input, ...body];
  }
  if (detail === "brief" && result.diff) {
    const diff = diffLines(result.diff, layout);
    const rest = diff.length - BRIEF.diff;
    return [head, ...diff.slice(0, BRIEF.diff), ...(rest > 0 ? [[span(`     … ${rest} more lines`, "dim")]] : [])];
  }
  const kept = keptLines(tool, result, detail);
  const last = output.at(-1);
  if (kept === 0 && tool === "shell" && last && width - lineWidth(head) > 12) {
    return [clip([...head, span(`  → ${last.trim().slice(0, width)}`, "dim")], width)];
  }
  const tail = kept > 0 ? output.slice(-kept) : [];
  return [head, ...tail.flatMap((line) => outputLines(shortened(line, 300), layout))];
}

function keptLines(tool: string, { status, text }: ToolResultRow, detail: Detail): number {
  if (status === "declined") return text.includes(":") ? 1 : 0;
  if (status !== "ok") return detail === "brief" ? BRIEF.output : BRIEF.failure;
  return detail === "brief" && tool !== "read" && tool !== "browser" ? BRIEF.output : 0;
}

/** A call that runs, with its latest lines. */
export function runningLines(
  { call, summary, startedAt, output, done, subagent }: RunningTool,
  width: number,
  most: number,
): Line[] {
  if (done) return [heading(span("●", "dim"), call.tool, summary, "done", width), ...subagentLines(subagent, width)];
  const latest = output.trim() === "" || most < 1 ? [] : linesOf(output.trimEnd()).slice(-most);
  return [
    heading(span("●", "accent"), call.tool, summary, shortDuration(Date.now() - startedAt), width),
    ...subagentLines(subagent, width),
    ...latest.map((line) => clip([...GUTTER, span(asLeftOnScreen(line).slice(0, width), "dim")], width)),
  ];
}

/** Exactly what will run: nothing is left out, and what cannot be seen is written as escapes. */
export function previewLines({ kind, text }: Preview, layout: Layout): Line[] {
  if (kind === "diff") return diffLines(text, layout);
  const highlighter = new Highlighter(kind === "command" ? "bash" : "");
  return exact(text)
    .split("\n")
    .flatMap((line, at) => {
      const mark = span(kind === "command" && at === 0 ? "  $ " : "    ", "dim");
      return hang([mark], highlighter.line(line), layout.soft ? Infinity : layout.width, "anywhere");
    });
}

function heading(mark: Span, tool: string, summary: string, facts: string, width: number): Line {
  const end = facts === "" ? [] : [span(`  ${facts}`, "dim")];
  return [...clip([mark, span(` ${tool} `, "bold"), span(exact(summary))], width - lineWidth(end)), ...end];
}

function outputLines(line: string, { width, soft }: Layout): Line[] {
  return hang([], [span(line, "dim")], soft ? Infinity : width - 4, "anywhere").map((row) => [...GUTTER, ...row]);
}

const shortened = (line: string, most: number): string => (line.length > most ? `${line.slice(0, most)}…` : line);

/** A program's colours are dropped, and of a progress bar only its last state is kept. */
function asLeftOnScreen(line: string): string {
  const trimmed = line.trimEnd();
  return stripVTControlCharacters(trimmed.slice(trimmed.lastIndexOf("\r") + 1));
}

function resultOutput(result: ToolResultRow): string[] {
  const lines = linesOf(result.output()).map(asLeftOnScreen);
  return lines.slice(0, lines.findLastIndex((line) => line !== "") + 1);
}
