import type { ToolCall } from "../message.ts";
import { matchAt, type Span } from "./span.ts";

const ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
const OPENING_TAG = /\s*<([\w.-]{1,200})((?:\s+[\w-]+=(?:"[^"]*"|'[^']*')){0,50})\s*(\/?)>/y;
const PARAMETER = /\s*<parameter name="([\w-]+)">([\s\S]*?)<\/parameter>/gy;
const BODY_PARAMETERS = ["command", "content", "patch", "task"];
/** The tools whose argument is `key=value` words. For any other, as in gptme, only the values count. */
const KEYED_TOOLS = ["subagent"];

/** The calls inside the `<tool-use>` or `<function_calls>` at `start`. `null` if prose only mentions the tag. */
export function readWrapper(text: string, start: number, wrapper: string): Span | null {
  const closer = new RegExp(`\\s*</${wrapper}>`, "y");
  const calls: ToolCall[] = [];
  const span = { kind: "calls", start, calls } as const;
  const unclosed: Span = { ...span, end: text.length, fault: "unclosed", settled: false };
  for (let at = start + wrapper.length + 2; ; ) {
    if (matchAt(closer, text, at)) return { ...span, end: closer.lastIndex, settled: true };
    const tag = matchAt(OPENING_TAG, text, at);
    if (!tag) {
      if (calls.length > 0 || matchAt(/\s*(<|$)/y, text, at)) return unclosed;
      return start === 0 || text[start - 1] === "\n" ? { ...unclosed, fault: "malformed" } : null;
    }
    const [whole, name = "", attributes = "", empty] = tag;
    at += whole.length;
    if (empty) {
      calls.push(callOf(name, attributes, ""));
      continue;
    }
    // The body may hold its own tag's name, so it ends only where the wrapper or another call goes on.
    const ending = new RegExp(`</${name.replaceAll(".", "\\.")}>(?=\\s*(</${wrapper}>|<[\\w.-]+[\\s>/]|$))`, "g");
    const ended = matchAt(ending, text, at);
    calls.push(callOf(name, attributes, text.slice(at, ended?.index)));
    if (!ended) return unclosed;
    at = ending.lastIndex;
  }
}

export function writeWrapper(tool: string, argument: string, body: string): string {
  const attribute = argument === "" ? "" : ` args="${escaped(argument).replaceAll('"', "&quot;")}"`;
  const isSafe = bodyOf(body) === body.trim() && !body.includes(`</${tool}>`) && !body.includes("<parameter");
  const inner = body === "" ? "" : `\n${isSafe ? body : escaped(body)}\n`;
  return `<tool-use>\n<${tool}${attribute}>${inner}</${tool}>\n</tool-use>`;
}

function callOf(tag: string, attributes: string, inner: string): ToolCall {
  const values = [...attributes.matchAll(/([\w-]+)=(?:"([^"]*)"|'([^']*)')/g)].map(([, name, double, single]) => ({
    name,
    value: decoded(double ?? single ?? ""),
  }));
  const named = tag === "invoke" ? values.find(({ name }) => name === "name") : undefined;
  const tool = named?.value ?? tag;
  const wordOf = (name = "", value = ""): string =>
    KEYED_TOOLS.includes(tool) && name !== "args" ? `${name}="${value}"` : value;
  const words = values.filter((value) => value !== named).map(({ name, value }) => wordOf(name, value));
  const parameters = named ? [...inner.matchAll(PARAMETER)] : [];
  let body = parameters.length > 0 ? "" : bodyOf(inner);
  for (const [, name = "", value = ""] of parameters) {
    if (BODY_PARAMETERS.includes(name)) body = bodyOf(value);
    else words.push(wordOf(name, bodyOf(value)));
  }
  return { form: "text", tool, argument: words.join(" "), body };
}

/** A body with a bare `<` or `&` was not escaped, so the entities in it, as in an HTML file, are meant as they are. */
function bodyOf(inner: string): string {
  const body = inner.trim();
  if (body.startsWith("<![CDATA[") && body.endsWith("]]>")) return body.slice(9, -3).trim();
  return /<|&(?!(lt|gt|amp|quot|apos|#\d+|#x[\da-f]+);)/i.test(body) ? body : decoded(body);
}

function decoded(text: string): string {
  return text.replace(/&(?:(lt|gt|amp|quot|apos)|#(\d+|x[\da-fA-F]+));/g, (whole, name?: string, digits?: string) => {
    const point = Number(`0${digits}`);
    return ENTITIES[name ?? ""] ?? (point <= 0x10ffff ? String.fromCodePoint(point) : whole);
  });
}

function escaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}
