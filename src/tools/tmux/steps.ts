import { Refusal } from "../../protocol/refusal.ts";
import { shellWords } from "../../protocol/todos/commands.ts";
import { requireWithinLimit } from "../shell/deadline.ts";
import { oneLine } from "../text.ts";

/** One subcommand of a call. Times are in seconds. */
export type Step =
  | { verb: "new-session"; command: string }
  | { verb: "send-keys"; id: string; keys: string[]; written: string }
  | { verb: "wait"; id: string; timeout: number; quiet: number }
  | { verb: "inspect-pane" | "kill-session"; id: string }
  | { verb: "list-sessions" };

const LONGEST_CALL = 100_000;
const MOST_STEPS = 20;
const MOST_KEYS = 1000;
const USAGE =
  "Write one a line: new-session COMMAND, send-keys ID KEYS…, wait ID [TIMEOUT] [QUIET], inspect-pane ID, " +
  "kill-session ID or list-sessions. Quote a COMMAND that holds a semicolon or a line break.";

export function parseSteps(text: string): Step[] {
  if (text.length > LONGEST_CALL) throw new Refusal("tooLarge", `A call may have ${LONGEST_CALL} characters.`);
  if (text.includes("\0")) throw new Refusal("invalid", "A call cannot hold a NUL character. Send it as the key C-@.");
  const lines = splitUnquoted(text.replaceAll("\r\n", "\n"));
  if (lines.length === 0) throw new Refusal("invalid", `The command is empty. ${USAGE}`);
  if (lines.length > MOST_STEPS) throw new Refusal("tooLarge", `A call may have ${MOST_STEPS} subcommands.`);
  return lines.map(parseStep);
}

/** A bare number stands for the agent's session of that number. */
export function sessionName(id: string): string {
  return /^\d+$/.test(id) ? `gptme_${id}` : id;
}

function parseStep(line: string): Step {
  const [, word = "", rest = ""] = /^(?:tmux\s+)?(\S+)\s*(.*)$/s.exec(line) ?? [];
  const verb = word.replaceAll("_", "-");
  const wrong = (cause: string): Refusal => new Refusal("invalid", `${cause}, so nothing was run. ${USAGE}`);
  if (verb === "list-sessions") return { verb };
  if (verb === "new-session") {
    if (rest.startsWith("-")) throw wrong("new-session takes no options");
    const [only, ...others] = /^["']/.test(rest) ? (shellWords(rest) ?? []) : [];
    return { verb, command: only !== undefined && others.length === 0 ? only : rest };
  }
  if (verb !== "send-keys" && verb !== "wait" && verb !== "inspect-pane" && verb !== "kill-session")
    throw wrong(`There is no subcommand "${oneLine(word)}"`);
  const aimed = rest.replace(/^-t\s*/, "");
  const [given, ...words] = shellWords(aimed) ?? [];
  if (given === undefined) throw wrong(`${verb} lacks a session's ID`);
  const id = sessionName(given);
  if (verb === "send-keys") {
    if (words.length === 0) throw wrong("send-keys lacks its keys");
    if (words.length > MOST_KEYS) throw new Refusal("tooLarge", `send-keys takes ${MOST_KEYS} words. Quote a text.`);
    return { verb, id, keys: words, written: aimed.replace(/^\S+\s*/, "") };
  }
  if (verb !== "wait") {
    if (words.length > 0) throw wrong(`${verb} takes one ID`);
    return { verb, id };
  }
  const times = { timeout: 60, quiet: 3 };
  for (const [at, each] of words.entries()) {
    const [, name, seconds] = /^(?:(timeout|quiet)=)?(\d*\.?\d+)s?$/i.exec(each) ?? [];
    if (seconds === undefined || at > 1) throw wrong("wait takes an ID and up to two numbers of seconds");
    times[(name?.toLowerCase() ?? (at === 0 ? "timeout" : "quiet")) as keyof typeof times] = Number(seconds);
  }
  requireWithinLimit(times.timeout);
  return { verb, id, ...times };
}

/** Splits at each line break and semicolon that is neither quoted nor escaped. */
function splitUnquoted(text: string): string[] {
  const lines: string[] = [];
  let start = 0;
  let quote = "";
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    if (character === "\\" && quote !== "'") at++;
    else if (character === quote) quote = "";
    else if (quote === "" && (character === '"' || character === "'")) quote = character;
    else if (quote === "" && (character === "\n" || character === ";")) {
      lines.push(text.slice(start, at));
      start = at + 1;
    }
  }
  if (quote !== "")
    throw new Refusal(
      "invalid",
      `A quote (${quote}) is not closed, so nothing was run. Write: send-keys 1 "it's" Enter`,
    );
  return [...lines, text.slice(start)].map((line) => line.trim()).filter((line) => line !== "");
}
