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
}

/** A fence this much shorter than the block's own is plain text, so that any body can be written. */
const SAFE_MARGIN = 2;

/** The fenced block that starts at `start`: a call, or where a quoted block ends. `null` if the line is no fence. */
export function readBlock(text: string, start: number, isTool: (name: string) => boolean): Span | number | null {
  const opener = fenceAt(text, start);
  if (!opener) return null;
  const [tool = ""] = opener.info.split(/\s/, 1);
  const closing = findClosing(text, opener, isTool(tool));
  const end = closing?.end ?? text.length;
  if (!isTool(tool)) return end;

  const written = text.slice(opener.end + 1, closing?.bodyEnd);
  const body = text[opener.end - 1] === "\r" ? written.replaceAll("\r\n", "\n").replace(/\r$/, "") : written;
  const argument = opener.info.slice(tool.length).trim();
  // A file may well hold a bare code block. In a script, it is as likely to be a result that the model made up.
  const ambiguous = closing?.guessed && argument === "";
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
  let next = nextFence(text, opener.end, opener);
  while (next) {
    const fence = next;
    next = nextFence(text, fence.end, opener);
    const closing = { bodyEnd: fence.start - 1, end: fence.end, guessed };
    if (fence.info !== "") {
      const glued = depth === 0 && fence.ticks >= opener.ticks + 3;
      if (glued) return { ...closing, end: fence.start + opener.ticks, settled: true };
      depth++;
    } else if (depth > 0) {
      depth--;
    } else if (fence.ticks === opener.ticks) {
      if (!isCall) return { ...closing, settled: true };
      const following = text.slice(fence.end + 1, lineEnd(text, fence.end + 1));
      if (following.trim() === "" || next?.start === fence.end + 1) return { ...closing, settled: true };
      // Text follows directly. That opens an inner block only if a bare fence comes to close it.
      if (next?.info !== "") return { ...closing, settled: next !== null };
      depth++;
      guessed = true;
    }
  }
  return null;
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
