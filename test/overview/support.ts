import { utimesSync } from "node:fs";
import { join } from "node:path";

/** Gives the way to write a conversation, each newer than the one before. With a `parent` it is a subagent. */
export function writerFor(sandbox) {
  let time = Date.now() / 1000 - 1000;
  return (id, parent, more = {}) => {
    const write = (name, text) => sandbox.write(join(sandbox.folder(id), name), text);
    const log = ["user", "assistant"].map((role) => ({
      role,
      content: `About ${id}.`,
      timestamp: "2026-01-02T03:04:05",
    }));
    utimesSync(write("conversation.jsonl", log.map((line) => `${JSON.stringify(line)}\n`).join("")), ++time, time);
    write("config.toml", `[chat]\ntool_format = "tool"\nworkspace = "${sandbox.workspace}"\n`);
    const saved = { format: 1, log: "", draft: "", queue: [], reply: null, running: null, parent, ...more };
    write("segue.json", JSON.stringify(saved));
  };
}

/** The first column of a table, with its indentation and without its heading. */
export const namesIn = (table) =>
  table
    .trimEnd()
    .split("\n")
    .slice(1)
    .map((line) => /^ *\S+/.exec(line)[0]);
