import type { Message, ToolCall, ToolFormat } from "../message.ts";
import { writeBlock } from "./markdown.ts";
import { callHead, takeRealCalls } from "./native.ts";
import { type Syntax, scan } from "./scan.ts";
import type { Span } from "./span.ts";
import { writeWrapper } from "./xml.ts";

export type Segment =
  { kind: "text"; text: string } | { kind: "reasoning"; text: string } | { kind: "call"; call: ToolCall };

/** The conversation's settings, for a reply that does not record its own. */
export interface Reading {
  toolFormat: ToolFormat;
  tools: readonly string[];
}

/** What gptme's server ends an interrupted reply with. */
export const CUT_MARKER = " [INTERRUPTED]";
const CLI_CUT_MARKER = "... ^C Interrupted";

/** A reply from the log, in order. Calls that could not run stay text. */
export function splitMessage({ content, metadata }: Message, reading: Reading): Segment[] {
  const own = metadata?.segue;
  const format = own?.format ?? reading.toolFormat;
  if (!own) {
    // gptme ran fences beside native calls, and its conversation may have changed format since.
    const syntax = syntaxOf({ ...reading, toolFormat: format === "xml" ? "xml" : "markdown" });
    return segmentsOf(content, { ...syntax, native: true }, false);
  }
  const ran = own.cut ? [] : Array.isArray(own.calls) ? own.calls : undefined;
  if (format !== "tool" && ran?.length !== 0) {
    return segmentsOf(content, syntaxOf({ toolFormat: format, tools: ran ?? reading.tools }), false);
  }
  const { prose, calls } = takeRealCalls(content, ran ?? []);
  const segments = segmentsOf(prose, { isTool: () => false, xml: false, native: false }, false);
  return [...segments, ...calls.map((call): Segment => ({ kind: "call", call }))];
}

/** The text of a reply so far. An open call is a call, with its body so far. */
export function splitStreaming(text: string, reading: Reading): Segment[] {
  return segmentsOf(text, syntaxOf(reading), true);
}

/** The calls that run. */
export function callsOf(message: Message, reading: Reading): ToolCall[] {
  const cutByGptme = [CUT_MARKER, CLI_CUT_MARKER].some((marker) => message.content.endsWith(marker));
  if (cutByGptme && !message.metadata?.segue) return [];
  return splitMessage(message, reading).flatMap((segment) => (segment.kind === "call" ? [segment.call] : []));
}

export function writeCall(call: ToolCall, format: ToolFormat): string {
  if (call.form === "native") return callHead(call.tool, call.id) + JSON.stringify(call.input);
  return (format === "xml" ? writeWrapper : writeBlock)(call.tool, call.argument, call.body);
}

/** Reasoning as it opens a reply's content. A closing tag inside it would let the rest pass for the reply. */
export function writeReasoning(text: string): string {
  return text.trim() === "" ? "" : `<think>\n${text.trim().replaceAll("</think>", "<\\/think>")}\n</think>\n\n`;
}

export function syntaxOf({ toolFormat, tools }: Reading): Syntax {
  // MCP tools are selected as `mcp` or `SERVER.TOOL`, and called as `mcp__SERVER__TOOL`.
  const selects = (name: string, tag: string): boolean =>
    name === "mcp" || name.includes(".") ? tag.startsWith("mcp__") : tag === name;
  const isTool = (tag: string): boolean => toolFormat === "markdown" && tools.some((name) => selects(name, tag));
  return { isTool, xml: toolFormat === "xml", native: toolFormat === "tool" };
}

function segmentsOf(text: string, syntax: Syntax, streaming: boolean): Segment[] {
  let segments: Segment[] = [];
  let proseStart = 0;
  const add = (kind: "text" | "reasoning", written: string): void => {
    const shown = kind === "text" ? withoutBlankEdges(written) : withoutSignature(written).trim();
    if (shown !== "") segments.push({ kind, text: shown });
  };
  for (const span of scan(text, syntax)) {
    if (staysText(span, streaming)) continue;
    if (span.kind === "reasoningEnd") {
      segments = [];
      add("reasoning", text.slice(0, span.start));
    } else {
      add("text", text.slice(proseStart, span.start));
      if (span.kind === "reasoning") add("reasoning", span.text);
      else for (const call of span.calls) segments.push({ kind: "call", call });
    }
    proseStart = span.end;
  }
  add("text", text.slice(proseStart));
  return segments;
}

function staysText(span: Span, streaming: boolean): boolean {
  return span.kind === "calls" && span.fault !== undefined && !streaming;
}

/** The first line keeps its indentation, which Markdown gives a meaning. */
function withoutBlankEdges(text: string): string {
  const first = text.search(/\S/);
  return first < 0 ? "" : text.slice(text.lastIndexOf("\n", first) + 1).trimEnd();
}

/** gptme keeps Anthropic's signature in a comment inside the reasoning. */
function withoutSignature(text: string): string {
  return text.replace(/<!-- think-sig: [\w+/=-]* -->/g, "");
}
