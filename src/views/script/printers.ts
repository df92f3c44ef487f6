import { splitMessage } from "../../protocol/calls/split.ts";
import { asciiJson } from "../../protocol/json.ts";
import type { LinkUpdate } from "../../protocol/link.ts";
import type { Message } from "../../protocol/message.ts";
import { type Output, outputText } from "../../protocol/outcome.ts";
import type { ConversationState } from "../../protocol/state.ts";
import { visible } from "../../protocol/visible.ts";

export interface Printer {
  update(update: LinkUpdate, state: ConversationState): void;
  /** What a command returned. */
  output(output: Output): void;
  /** Called when no prompt has failed. Returns the exit code. */
  finish?(): number;
}

export function warn(text: string): void {
  process.stderr.write(`${visible(text)}\n`);
}

/** Standard output holds gptme's JSON lines and nothing else. */
export function jsonPrinter(): Printer {
  const print = ({ role, content, timestamp, files, call_id, metadata }: Message): void => {
    const { segue: _internal, ...shared } = metadata ?? {};
    const line = {
      type: "message",
      role,
      content,
      timestamp,
      files,
      call_id,
      metadata: Object.keys(shared).length > 0 ? shared : undefined,
    };
    process.stdout.write(`${asciiJson(line)}\n`);
  };
  return {
    update(update) {
      if (update.type === "history/appended" && !update.message.hide) print(update.message);
      else printAside(update);
    },
    output: (output) => warn(outputText(output)),
  };
}

/** Replies as they are written, and each tool's result. */
export function textPrinter(): Printer {
  let midLine = false;
  const write = (text: string): void => {
    if (text === "") return;
    process.stdout.write(visible(text));
    midLine = !text.endsWith("\n");
  };
  const writeLines = (text: string): void => {
    if (midLine) write("\n");
    write(text);
    if (midLine) write("\n");
  };
  return {
    update(update) {
      if (update.type === "reply/grew" && update.part === "text") write(update.text);
      else if (update.type === "reply/started") writeLines("");
      else if (update.type === "history/appended")
        writeLines(update.message.metadata?.segue?.result ? update.message.content : "");
      else printAside(update);
    },
    output: (output) => writeLines(outputText(output)),
  };
}

/** Standard output holds the last reply's text, without its reasoning, and nothing else. */
export function answerPrinter(): Printer {
  let answer = "";
  let isUnfinished = false;
  return {
    update(update, { settings }) {
      if (update.type !== "history/appended") return printAside(update);
      if (update.message.role !== "assistant" || update.message.hide) return;
      const segments = splitMessage(update.message, settings);
      answer = segments.flatMap((segment) => (segment.kind === "text" ? segment.text : [])).join("\n\n");
      isUnfinished = segments.some(({ kind }) => kind === "call");
    },
    output: (output) => warn(outputText(output)),
    finish() {
      if (isUnfinished) warn("There is no final answer: the model's last reply called a tool.");
      // A file or a pipe gets the answer as it was written.
      else if (answer !== "") process.stdout.write(`${process.stdout.isTTY ? visible(answer) : answer}\n`);
      return isUnfinished ? 1 : 0;
    },
  };
}

/** What a script's author should know, though it is no part of the conversation. A failure is told at the turn's end. */
function printAside(update: LinkUpdate): void {
  if (update.type === "notice/added" && update.notice.level !== "error") warn(update.notice.text);
  if (update.type === "turn/changed" && update.turn.retry) {
    const { reason, at } = update.turn.retry;
    warn(`${reason} Trying again in ${Math.ceil((at - Date.now()) / 1000)} s.`);
  }
}
