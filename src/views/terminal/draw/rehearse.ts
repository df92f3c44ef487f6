import { setImmediate as breathe } from "node:timers/promises";
import { markdownLines } from "./markdown.ts";

const SAMPLE = "Some **bold** `code`.\n- More _of_ [it](a)";
const LONGEST = 2000;

/**
 * Draws replies to nowhere, while a view waits for its host. V8 compiles the large regular expressions of the lexer
 * and of each grammar on their first and second use, which would otherwise hold up the first frame.
 */
export async function rehearse(replies: string[], signal: AbortSignal): Promise<void> {
  for (const reply of [...replies.toReversed(), SAMPLE]) {
    if (signal.aborted) return;
    markdownLines(reply.slice(0, LONGEST), { width: 80, soft: false });
    await breathe();
  }
}
