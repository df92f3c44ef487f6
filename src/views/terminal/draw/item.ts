import { basename } from "node:path";
import { counted } from "../../../protocol/amounts.ts";
import type { Message } from "../../../protocol/message.ts";
import { promptParts } from "../../../protocol/named-files.ts";
import { type Output, outputText } from "../../../protocol/outcome.ts";
import type { Notice, Settings } from "../../../protocol/state.ts";
import { historyRows, unmarkedText } from "../../../protocol/transcript.ts";
import type { Item } from "../feed.ts";
import { clip, hang, type Layout, type Line, linesOf, padded, plainLines, restyled, span } from "../text/line.ts";
import type { Style } from "../text/palette.ts";
import { contextLines } from "./context.ts";
import { diffLines } from "./diff.ts";
import { keyLines } from "./keys.ts";
import { markdownLines } from "./markdown.ts";
import { columnLines } from "./table.ts";
import { type Detail, toolLines } from "./tool.ts";

export interface Look {
  layout: Layout;
  detail: Detail;
  settings: Settings;
}

const FOLDED_PROMPT = { lines: 12, characters: 2000 };
const CUTS = { interrupted: "interrupted", failed: "cut short by an error", crashed: "cut short by a crash" };
const LEVELS: Record<Notice["level"], { mark: string; style: Style }> = {
  info: { mark: "· ", style: "dim" },
  warning: { mark: "! ", style: "warning" },
  error: { mark: "✗ ", style: "bad" },
};

/** A log may hold anything, so an item that cannot be drawn in its form is shown as plain text. */
export function itemLines(item: Item, look: Look): Line[] {
  try {
    return formattedLines(item, look);
  } catch {
    return plainLines(sourceText(item), look.layout.width);
  }
}

function sourceText(item: Item): string {
  if (item.kind === "tool") return `${item.tool} ${item.summary}\n${item.result?.text ?? ""}`;
  if (item.kind === "output") return outputText(item.output);
  if (item.kind === "notice") return item.notice.text;
  return item.kind === "keys" ? "" : item.text;
}

function formattedLines(item: Item, look: Look): Line[] {
  const { layout, detail } = look;
  switch (item.kind) {
    case "user": {
      if (detail === "open") return promptLines(item.text, item.files, layout, true);
      const { typed, names } = promptParts(item.message);
      return promptLines(typed, [...names, ...item.files], layout, false);
    }
    case "command":
      return promptLines(item.text, [], layout, false);
    case "assistant":
      return [...markdownLines(unmarkedText(item), layout), ...cutLines(item.message)];
    case "reasoning":
      return foldedLines("Thinking", item.text, layout, detail === "open");
    case "system":
      return foldedLines(
        item.message.metadata?.segue?.compaction ? "Summary" : "System",
        item.text,
        layout,
        isOpen(item, detail),
      );
    case "tool":
      return toolLines(item, layout, detail);
    case "notice":
      return noticeLines(item.notice, layout);
    case "output":
      return outputLines(item.output, look);
    case "keys":
      return keyLines(layout, false);
  }
}

/** A hidden message is among the items only because the user asked to see it. */
const isOpen = ({ message }: { message: Message }, detail: Detail): boolean => detail === "open" || !!message.hide;

/** Whether an empty line parts two items. Rows of one kind, and a command and its output, stay together. */
export function isParted(before: Item["kind"] | null, kind: Item["kind"]): boolean {
  if (before === null) return false;
  if (before === "command" && (kind === "output" || kind === "notice")) return false;
  return before !== kind || (kind !== "tool" && kind !== "notice" && kind !== "output");
}

export function cutLines(message: Message | null): Line[] {
  const cut = message?.metadata?.segue?.cut;
  return cut ? [[span(`[${CUTS[cut]}]`, "warning")]] : [];
}

function noticeLines(
  { level, text, diffOf }: Pick<Notice, "level" | "text" | "diffOf">,
  { width, soft }: Layout,
): Line[] {
  // Lines in the scrollback cannot be clicked.
  if (diffOf)
    return [
      clip([span("± ", "accent"), span(text), span(soft ? " · /diff 1 shows it" : " · click, or /diff", "dim")], width),
    ];
  const { mark, style } = LEVELS[level];
  return linesOf(text).flatMap((line, at) =>
    hang([span(at === 0 ? mark : "  ", style)], [span(line, style)], soft ? Infinity : width),
  );
}

/** Reasoning as it arrives: its latest words. */
export function thinkingLine(text: string, width: number): Line {
  const latest = text.slice(-Math.min(200, width - 14)).replace(/\s+/g, " ");
  return clip([span("▸ Thinking  ", "dim"), span(latest, "dim", "italic")], width);
}

function promptLines(text: string, files: string[], { width, soft }: Layout, open: boolean): Line[] {
  const all = linesOf(text.trimEnd());
  const shown = open ? all : linesOf(text.trimEnd().slice(0, FOLDED_PROMPT.characters)).slice(0, FOLDED_PROMPT.lines);
  const rest = all.length - shown.length;
  const isFolded = rest > 0 || shown.at(-1) !== all.at(-1);
  const notes = [
    ...(isFolded ? [rest > 0 ? `… ${counted(rest, "more line")}` : "…"] : []),
    ...files.map((file) => `+ ${basename(file)}`),
  ];
  const lines = [
    ...shown.flatMap((line, at) => hang([span(at === 0 ? "> " : "  ", "accent", "bold")], [span(line, "bold")], width)),
    ...notes.map((note) => clip([span(`  ${note}`, "dim")], width)),
  ];
  return soft ? lines : lines.map((line) => restyled(padded(line, width), "shade"));
}

function foldedLines(label: string, text: string, { width }: Layout, open: boolean): Line[] {
  if (!open) {
    const start = text.slice(0, 200).replace(/\s+/g, " ");
    return [clip([span(`▸ ${label}  `, "dim"), span(start, "dim", "italic")], width)];
  }
  const body = linesOf(text).flatMap((line) => hang([span("  ")], [span(line, "dim")], width));
  return [[span(`▾ ${label}`, "dim")], ...body];
}

function outputLines(output: Output, look: Look): Line[] {
  const { layout, settings } = look;
  switch (output.kind) {
    case "text":
      return plainLines(output.text, layout.soft ? Infinity : layout.width);
    case "copy":
      return [[span(output.text, "accent")]];
    case "table":
      return columnLines(output.rows, layout);
    case "context":
      return contextLines(output.context, layout.width);
    case "changes":
      return output.changes.flatMap(({ path, diff, added, removed }) => [
        ...hang([], [span(path, "bold"), span(` +${added}`, "good"), span(` -${removed}`, "bad")], layout.width),
        ...diffLines(diff, layout),
      ]);
    case "messages":
      return historyRows(output, settings).flatMap((row, at, rows) => [
        ...(at > 0 ? [[]] : []),
        ...(rows[at - 1]?.index === row.index ? [] : [[span(`#${row.index}`, "dim")]]),
        ...itemLines(row, { ...look, detail: "open" }),
      ]);
  }
}
