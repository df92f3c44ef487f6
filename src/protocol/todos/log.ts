import { callsOf } from "../calls/split.ts";
import { type Message, TODO_STATES, type Todo, type ToolCall } from "../message.ts";
import { linesToWrite, writeTodos } from "./commands.ts";
import { NO_TODOS } from "./progress.ts";

// The list is kept nowhere but in the log, so it lasts across hosts, is copied by a fork and goes back with a rewind.

/** gptme has no limits, and to refuse what it took would shift the later ids. */
const REPLAY_LIMITS = { count: 2000, text: Number.POSITIVE_INFINITY };

export function todosIn(log: readonly Message[]): readonly Todo[] {
  return log.reduce((todos, _message, index) => todosAfter(todos, log, index), NO_TODOS);
}

/** The list once the message at `index` has come: `before` itself, unless that message changes it. */
export function todosAfter(before: readonly Todo[], log: readonly Message[], index: number): readonly Todo[] {
  const [reply, result] = [log[index - 1], log[index]];
  const own = result?.metadata?.segue;
  if (own) return Array.isArray(own.result?.todos) ? own.result.todos.filter(isTodo) : before;
  // gptme stores no list. The writes of a reply that it has answered are made again.
  if (result?.role !== "system" || reply?.role !== "assistant" || !reply.content.includes("todo")) return before;
  return gptmeCalls(reply).reduce((todos, call) => {
    const lines = call.tool === "todo" && linesToWrite(commandOf(call));
    return lines ? writeTodos(todos, lines, REPLAY_LIMITS).todos : todos;
  }, before);
}

/** A reply of gptme's does not record its format, and the conversation's may have changed since. */
function gptmeCalls(reply: Message): ToolCall[] {
  const asXml = callsOf(reply, { toolFormat: "xml", tools: ["todo"] });
  return asXml.some(({ form }) => form === "text")
    ? asXml
    : callsOf(reply, { toolFormat: "markdown", tools: ["todo"] });
}

/** As text, gptme writes only the body, and only under `write`. */
function commandOf(call: ToolCall): string {
  if (call.form === "text") return /^write\b/i.test(call.argument) ? `write\n${call.body}` : "read";
  const { command } = Object(call.input);
  return typeof command === "string" ? command : "read";
}

function isTodo(todo: Todo | null): boolean {
  return Number.isInteger(todo?.id) && typeof todo?.text === "string" && TODO_STATES.includes(todo.state);
}
