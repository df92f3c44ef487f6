import { readBlock } from "./markdown.ts";
import { readNative } from "./native.ts";
import { lineEnd, type Span } from "./span.ts";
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

/** One pass over a reply. Nothing inside a code block, a code span, a quotation or reasoning is a call. */
export function* scan(text: string, syntax: Syntax): Generator<Span> {
  const marks = new RegExp(syntax.xml ? `${LINE_MARKS.source}|${XML_MARKS.source}` : LINE_MARKS.source, "g");
  let reasoned = false;
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    let found = read(text, mark.index, mark[0], syntax);
    while (typeof found === "object" && found !== null) {
      if (found.kind !== "reasoningEnd" || !reasoned) yield found;
      reasoned ||= found.kind !== "calls";
      marks.lastIndex = found.end;
      // A block may follow the end of reasoning, or another block's closing fence, on the same line.
      found = text.startsWith("```", found.end) ? readBlock(text, found.end, syntax.isTool) : null;
    }
    if (found !== null) marks.lastIndex = found;
    // What looked like a fence may be a code span.
    else if (mark[0] === "```" && marks.lastIndex === mark.index + 3) marks.lastIndex = lineEnd(text, mark.index);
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
