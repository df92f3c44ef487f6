import * as z from "zod/mini";
import { limits, refuseOver } from "../protocol/limits.ts";
import { Refusal } from "../protocol/refusal.ts";
import { optionalFlag } from "./input.ts";
import { oneLine } from "./text.ts";
import { defineTool } from "./tool.ts";

export const SUBAGENT_LIMITS = { atOnce: 6, depth: 2 };

const FLAGS = ["read_only", "worktree"];
const KEYS = ["name", "model", ...FLAGS];

export const subagent = defineTool({
  name: "subagent",
  description:
    "Hand a task to a new agent, which sees nothing of this conversation, and get its final answer. " +
    "Calls in one reply run side by side. The name of an earlier one sends it a follow-up. " +
    "With worktree it works on a copy, which is merged back.",
  sideBySide: SUBAGENT_LIMITS.atOnce,
  input: z.object({
    task: z.string(),
    name: z.optional(z.string()),
    model: z.optional(z.string()),
    read_only: optionalFlag,
    worktree: optionalFlag,
  }),
  example: { argument: "name=callers read_only", body: "List the callers of parse() in src/." },
  fromText: (argument, body) => ({ ...optionsIn(argument), task: body }),

  prepare({ task, name, model, read_only: readOnly = false, worktree = false }) {
    if (task.trim() === "") throw new Refusal("invalid", "The task is empty. Say all that the subagent must know.");
    refuseOver(limits.message, task.length, "The task");
    const order = { task, name: name?.trim() || undefined, model: model?.trim() || undefined, readOnly, worktree };
    return {
      summary: oneLine(task),
      preview: { kind: "text", text: task },
      // Each call that the subagent makes is judged by itself.
      harmless: true,
      grant: null,
      isCoveredBy: () => false,
      editable: { text: task, input: (edited) => ({ task: edited }) },
      run: ({ delegate }) => delegate(order),
    };
  },
});

/** Words such as `name=tests`, `read_only` and `worktree=false`. One bare word is the name. */
function optionsIn(argument: string): Record<string, string> {
  const options: Record<string, string> = {};
  for (const word of argument.match(/(?:[^\s"]|"[^"]*")+/g) ?? []) {
    const [, written = "", value] = /^-*([^=]*)(?:=(.*))?$/s.exec(word.replaceAll('"', "")) ?? [];
    const key = written.toLowerCase().replace(/^read-?only$/, "read_only");
    if ((value === undefined ? FLAGS : KEYS).includes(key)) options[key] = value ?? "true";
    // A read_only that is misspelt must not be dropped, or pass for a name.
    else if (value === undefined && !options.name && !/^(true|false)$/.test(key)) options.name = written;
    else {
      const form = `name=NAME model=MODEL ${FLAGS.join(" ")}`;
      throw new Refusal("invalid", `"${oneLine(word)}" is no option. Give any of "${form}", and the task as the body.`);
    }
  }
  return options;
}
