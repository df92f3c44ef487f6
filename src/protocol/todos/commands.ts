import { TODO_STATES, type Todo } from "../message.ts";

// The commands and their answers are gptme's, so that its conversations and its models' habits carry on.

export interface TodoLimits {
  count: number;
  /** Characters in one todo. */
  text: number;
}

export interface Written {
  todos: readonly Todo[];
  /** One for each line. */
  answers: string[];
}

const ICONS: Record<Todo["state"], string> = { pending: "🔲", in_progress: "🔄", completed: "✅", paused: "⏸️" };
const USAGE = 'Write one a line: add "text", update ID STATE, update ID "text", remove ID, clear, clear completed.';

export function listText(todos: readonly Todo[]): string {
  if (todos.length === 0) return "📝 Todo list is empty";
  const counts = new Map<string, number>();
  for (const { state } of todos) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [
    "Todo List:",
    ...todos.map(({ id, state, text }) => `${id}. ${ICONS[state]} ${text}`),
    "",
    `Summary: ${todos.length} total (${[...counts].map(([state, count]) => `${state}: ${count}`).join(", ")})`,
  ].join("\n");
}

/** The lines that a command writes, or `null` if it reads. `write` may be left out before them. */
export function linesToWrite(command: string): string[] | null {
  if (/^\s*(read\b|$)/i.test(command)) return null;
  return command
    .split("\n")
    .map((line) => line.trim().replace(/^write(\s+|$)/i, ""))
    .filter((line) => line !== "");
}

/** A line that fails leaves the others their effect, but an open quote ends the command. */
export function writeTodos(before: readonly Todo[], lines: string[], limits: TodoLimits): Written {
  const todos = [...before];
  const answers = lines.length === 0 ? [`Error: There is nothing to write. ${USAGE}`] : [];
  for (const line of lines) {
    const words = shellWords(line);
    if (!words) {
      answers.push('Error: A quote is not closed, so this line and the rest were skipped. Write: add "it\'s one line"');
      break;
    }
    answers.push(apply(todos, words, limits));
  }
  return { todos, answers };
}

/** Changes `todos`, which are in the order of their ids, and gives the answer. */
function apply(todos: Todo[], [word = "", ...rest]: string[], limits: TodoLimits): string {
  const verb = word.toLowerCase();
  if (verb === "clear") return clear(todos, rest.join(" ").toLowerCase());
  const text = rest
    .slice(verb === "add" ? 0 : 1)
    .join(" ")
    .trim();
  if (text.length > limits.text) return `Error: A todo may be ${limits.text} characters long. Shorten it.`;

  if (verb === "add" && rest.length > 0) {
    if (todos.length >= limits.count) return `Error: The list may hold ${limits.count} todos. Clear some first.`;
    const id = (todos.at(-1)?.id ?? 0) + 1;
    todos.push({ id, text, state: "pending" });
    return `Added todo ${id}: ${text}`;
  }
  const [id] = rest;
  const isWhole = verb === "remove" || (verb === "update" && text !== "");
  if (!isWhole || id === undefined) return `Error: That line is no whole operation. ${USAGE}`;
  const at = todos.findIndex((todo) => `${todo.id}` === id);
  const todo = todos[at];
  if (!todo) return `Error: Todo ${id} not found`;
  if (verb === "remove") {
    todos.splice(at, 1);
    return `Removed todo ${id}: ${todo.text}`;
  }
  const state = TODO_STATES.find((known) => known === text);
  todos[at] = state ? { ...todo, state } : { ...todo, text };
  return `Updated todo ${id} ${state ? "state" : "text"} to: ${text}`;
}

function clear(todos: Todo[], which: string): string {
  if (which !== "" && which !== "all" && which !== "completed") return `Error: Nothing was cleared. ${USAGE}`;
  const kept = which === "completed" ? todos.filter(({ state }) => state !== "completed") : [];
  const count = todos.length - kept.length;
  todos.splice(0, todos.length, ...kept);
  return `Cleared ${count} ${which === "completed" ? "completed " : ""}todos`;
}

/** Splits at spaces, with a shell's quotes and backslashes and none of its expansions. `null` if a quote stays open. */
export function shellWords(line: string): string[] | null {
  const words: string[] = [];
  let word: string | null = null;
  let quote = "";
  for (let at = 0; at < line.length; at++) {
    const character = line.charAt(at);
    const next = line.charAt(at + 1);
    if (quote === "" && (character === " " || character === "\t")) {
      if (word !== null) words.push(word);
      word = null;
      continue;
    }
    word ??= "";
    if (character === "\\" && (quote === "" || (quote === '"' && (next === '"' || next === "\\"))))
      word += line.charAt(++at);
    else if (character === quote) quote = "";
    else if (quote === "" && (character === '"' || character === "'")) quote = character;
    else word += character;
  }
  if (word !== null) words.push(word);
  return quote === "" ? words : null;
}
