import { fenced } from "../fence.ts";
import type { ToolCall } from "../message.ts";
import { lineEnd, type Span } from "./span.ts";

interface Fence {
  start: number;
  end: number;
  ticks: number;
  info: string;
}

interface Closing {
  /** Where the body ends, and where the block does. */
  bodyEnd: number;
  end: number;
  settled: boolean;
  /** A bare fence that could have closed the block was read as opening an inner one. */
  guessed: boolean;
  /** The body could as well end at an earlier fence. */
  ambiguous?: boolean;
}

/** A fence this much shorter than the block's own is plain text, so that any body can be written. */
const SAFE_MARGIN = 2;
/** Nobody nests fences longer than this, so the first one that matches closes the block. */
const LONGEST_NESTED = 8;
/** How far past a doubtful closing fence a better one is sought. The bound keeps a reply of many calls linear. */
const MOST_FENCES_AHEAD = 24;
const FILE_CALL = /^(save|append|patch)\s/;
const REASONING = /^<think(ing)?>/;

/** The fenced block that starts at `start`: a call, or where a quoted block ends. `null` if the line is no fence. */
export function readBlock(text: string, start: number, isTool: (name: string) => boolean): Span | number | null {
  const opener = fenceAt(text, start);
  if (!opener) return null;
  const [tag = ""] = opener.info.split(/\s/, 1);
  // gptme runs `py` too, but not `python`.
  const tool = tag === "py" ? "ipython" : tag;
  const closing = findClosing(text, opener, isTool(tool));
  const end = closing?.end ?? text.length;
  if (!isTool(tool)) return end;

  const written = text.slice(opener.end + 1, closing?.bodyEnd);
  const body = text[opener.end - 1] === "\r" ? written.replaceAll("\r\n", "\n").replace(/\r$/, "") : written;
  const argument = opener.info.slice(tag.length).trim();
  // A file may well hold a bare code block. In a script, it is as likely to be a result that the model made up.
  const ambiguous = closing?.ambiguous || (closing?.guessed && argument === "");
  const fault = closing ? (ambiguous ? "ambiguous" : undefined) : "unclosed";
  const calls: ToolCall[] = [{ form: "text", tool, argument, body }];
  return { kind: "calls", start, end, calls, fault, settled: closing?.settled ?? false };
}

export function writeBlock(tool: string, argument: string, body: string): string {
  let ticks = 3;
  for (const [run] of body.matchAll(/`{3,}/g)) ticks = Math.max(ticks, run.length + SAFE_MARGIN);
  return fenced(`${tool} ${argument}`.trim(), body, ticks);
}

/** Models nest fences of one length, which Markdown does not allow. These are gptme's rules for telling them apart. */
function findClosing(text: string, opener: Fence, isCall: boolean): Closing | null {
  let depth = 0;
  let guessed = false;
  for (let fence = nextFence(text, opener.end, opener); fence; fence = nextFence(text, fence.end, opener)) {
    const closing = { bodyEnd: fence.start - 1, end: fence.end, guessed, settled: true };
    if (fence.info !== "") {
      const glued = fence.ticks >= opener.ticks + 3 || (fence.ticks === opener.ticks && REASONING.test(fence.info));
      if (glued && depth === 0) return { ...closing, end: fence.start + opener.ticks };
      depth++;
    } else if (depth > 0) {
      depth--;
    } else if (fence.ticks === opener.ticks) {
      const following = text.slice(fence.end + 1, lineEnd(text, fence.end + 1));
      if (!isCall || following.trim() === "" || opener.ticks > LONGEST_NESTED) return closing;
      // Text follows directly. That opens an inner block only if a bare fence comes to close it.
      const next = nextFence(text, fence.end, opener);
      if (next?.info !== "") return unlessClosedLater(text, opener, closing);
      if (next.start === fence.end + 1) return closing;
      depth++;
      guessed = true;
    }
  }
  return null;
}

/** A bare fence that the blocks after `closing` leave over may be the real end, and then the body would be cut short. */
function unlessClosedLater(text: string, opener: Fence, closing: Closing): Closing {
  let depth = 0;
  for (let seen = 0, from = closing.end; seen < MOST_FENCES_AHEAD; seen++) {
    const fence = nextFence(text, from, opener);
    if (!fence) return { ...closing, settled: false };
    if (depth === 0 && FILE_CALL.test(fence.info)) break;
    if (depth === 0 && fence.info === "")
      return { ...closing, bodyEnd: fence.start - 1, end: fence.end, ambiguous: true };
    const closesAndOpens = depth > 0 && fence.ticks >= opener.ticks + 3;
    if (fence.info === "" || REASONING.test(fence.info)) depth = Math.max(0, depth - 1);
    else if (!closesAndOpens) depth++;
    from = fence.end;
  }
  return closing;
}

function nextFence(text: string, from: number, opener: Fence): Fence | null {
  for (let at = text.indexOf("```", from); at >= 0; at = text.indexOf("```", lineEnd(text, at))) {
    const fence = text[at - 1] === "\n" ? fenceAt(text, at) : null;
    if (fence && fence.ticks > opener.ticks - SAFE_MARGIN) return fence;
  }
  return null;
}

function fenceAt(text: string, start: number): Fence | null {
  const end = lineEnd(text, start);
  let ticks = 0;
  while (text[start + ticks] === "`") ticks++;
  const info = text.slice(start + ticks, end).trim();
  return ticks < 3 || info.includes("`") ? null : { start, end, ticks, info };
}
