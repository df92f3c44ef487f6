import { readBlock } from "./markdown.ts";
import { readNative } from "./native.ts";
import { lineEnd, matchAt, type Span } from "./span.ts";
import { readWrapper } from "./xml.ts";

/** Which ways of writing a call count. Reasoning is always found. */
export interface Syntax {
  /** Whether a fence with this tag is a call. */
  isTool(name: string): boolean;
  xml: boolean;
  native: boolean;
}

const LINE_MARKS = /(?<=^|\n)(?:```|~{3,}|@|>|[ \t]*<think(?:ing)?>)|<\/think(?:ing)?>(?=\r?\n|$)/;
const XML_MARKS = /<tool-use>|<function_calls>|(?<!`)`+[^`\n]+`+/;

/** Gemini garbles the tag that opens its reasoning, and may close the fence that this seems to open. */
const FENCED_REASONING = /`{3,8}<?think(?:ing)?>/y;
const FENCED_REASONING_END = /<\/think(?:ing)?>(?:[ \t\r]*\n```+[ \t\r]*(?=\n|$))?/g;
const GLUED = /```|(?<=```)<think(?:ing)?>/y;

/** One pass over a reply. Nothing inside a code block, a code span, a quotation or reasoning is a call. */
export function* scan(text: string, syntax: Syntax): Generator<Span> {
  const marks = new RegExp(syntax.xml ? `${LINE_MARKS.source}|${XML_MARKS.source}` : LINE_MARKS.source, "g");
  let reasoned = false;
  /** Fenced reasoning had no closing tag, and was read as a code block. One that still comes would change that. */
  let awaitsTag = false;
  const readAt = (start: number, mark: string): Span | number | null => {
    const opener = mark === "```" && !awaitsTag && matchAt(FENCED_REASONING, text, start);
    if (!opener) return read(text, start, mark, syntax);
    const from = start + opener[0].length;
    const closer = matchAt(FENCED_REASONING_END, text, from);
    if (closer)
      return { kind: "reasoning", start, end: closer.index + closer[0].length, text: text.slice(from, closer.index) };
    awaitsTag = true;
    return read(text, start, mark, syntax);
  };

  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    let found = readAt(mark.index, mark[0]);
    // What looked like a fence may be a code span.
    if (found === null && mark[0] === "```") marks.lastIndex = lineEnd(text, mark.index);
    while (found !== null) {
      if (typeof found === "object") {
        if (found.kind === "calls") yield awaitsTag ? { ...found, settled: false } : found;
        else if (found.kind === "reasoning" || !reasoned) yield found;
        reasoned ||= found.kind !== "calls";
      }
      const end = typeof found === "object" ? found.end : found;
      marks.lastIndex = end;
      // A block or reasoning may follow the end of another on the same line.
      const glued = typeof found === "object" || mark[0] === "```" ? matchAt(GLUED, text, end) : null;
      found = glued && readAt(end, glued[0]);
    }
  }
}

/** A span, or the end of quoted text to skip, or `null` if the mark means nothing here. */
function read(text: string, start: number, mark: string, syntax: Syntax): Span | number | null {
  const after = start + mark.length;
  if (mark === "```") return readBlock(text, start, syntax.isTool);
  if (mark === "@") return syntax.native ? readNative(text, start) : null;
  if (mark === ">") return lineEnd(text, start);
  if (mark.startsWith("`")) return after;
  if (mark.startsWith("~")) {
    const closer = text.indexOf(`\n${mark}`, after);
    return closer < 0 ? text.length : lineEnd(text, closer + 1);
  }
  if (mark.startsWith("</")) return { kind: "reasoningEnd", start, end: after };
  const tag = mark.trim().slice(1, -1);
  if (!tag.startsWith("think")) return readWrapper(text, start, tag);
  const closer = text.indexOf(`</${tag}>`, after);
  if (closer < 0) return { kind: "reasoning", start, end: text.length, text: text.slice(after) };
  return { kind: "reasoning", start, end: closer + tag.length + 3, text: text.slice(after, closer) };
}
