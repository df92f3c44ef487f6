import * as z from "zod/mini";
import type { Todo } from "../protocol/message.ts";
import { Refusal } from "../protocol/refusal.ts";
import { linesToWrite, listText, writeTodos } from "../protocol/todos/commands.ts";
import { currentTodo, progressText } from "../protocol/todos/progress.ts";
import { oneLine } from "./text.ts";
import { defineTool, type ToolResult } from "./tool.ts";

const LIMITS = { count: 100, text: 500 };
const MOST_LINES = 300;
const LONGEST_COMMAND = 100_000;

export const todo = defineTool({
  name: "todo",
  description:
    "Keep a list, which the user sees, for work of three or more steps. " +
    'Give `read`, or lines of: add "text", update ID pending|in_progress|completed|paused|"text", remove ID, clear [completed]. ' +
    "IDs count from 1.",
  input: z.object({ command: z.optional(z.string()) }),
  example: { argument: "write", body: 'add "Fix the parser"\nupdate 1 in_progress' },
  fromText: (argument, body) => ({ command: `${argument}\n${body}` }),

  prepare({ command = "" }, { todos }) {
    if (command.length > LONGEST_COMMAND) throw tooLong(`${LONGEST_COMMAND} characters`);
    const lines = linesToWrite(command);
    if (lines && lines.length > MOST_LINES) throw tooLong(`${MOST_LINES} lines`);
    return {
      summary: lines ? "write" : "read",
      preview: { kind: "text", text: command },
      harmless: true,
      grant: null,
      isCoveredBy: () => false,
      editable: { text: command, input: (edited) => ({ command: edited }) },
      run: async () => (lines ? write(todos(), lines) : { status: "ok", content: listText(todos()) }),
    };
  },
});

function tooLong(limit: string): Refusal {
  return new Refusal("tooLarge", `A todo call may be ${limit} long, so nothing was written. Split it.`);
}

/** The result holds the new list, which thus takes effect when it is in the log. */
function write(before: readonly Todo[], lines: string[]): ToolResult {
  const { todos, answers } = writeTodos(before, lines, LIMITS);
  const current = currentTodo(todos);
  return {
    status: answers.some((answer) => answer.startsWith("Error")) ? "failed" : "ok",
    content: answers.join("\n"),
    summary: todos.length === 0 ? "empty" : oneLine(progressText(todos) + (current ? ` · ${current.text}` : "")),
    todos,
  };
}
