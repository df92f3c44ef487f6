import { limits } from "../protocol/limits.ts";
import { type Command, parseCount, words } from "./command.ts";

export const log: Command = {
  name: "log",
  usage: "[count] [--hidden]",
  summary: "Show the conversation, or its last messages",
  complete: () => words(["--hidden"]),
  run({ conversation: { journal } }, argument) {
    const count = argument.replace("--hidden", "").trim();
    const wanted = count === "" ? Number.POSITIVE_INFINITY : parseCount(log, count);
    const all = journal.messages;
    let start = all.length;
    let size = 0;
    for (; start > 0 && all.length - start < wanted && size < limits.message; start--)
      size += all[start - 1]?.content.length ?? 0;
    const shown = all.slice(start);
    const messages = argument.includes("--hidden") ? shown.map((message) => ({ ...message, hide: false })) : shown;
    const cut = start > 0 && shown.length < wanted;
    const note = cut
      ? [{ kind: "text" as const, text: `${start} earlier messages are left out; /export writes all.` }]
      : [];
    return { output: [{ kind: "messages", start, messages }, ...note] };
  },
};

export const clear: Command = {
  name: "clear",
  aliases: ["cls"],
  usage: "",
  summary: "Clear the screen; the conversation stays",
  run: () => ({ action: { type: "clear" } }),
};
