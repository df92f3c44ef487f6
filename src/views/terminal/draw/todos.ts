import type { Todo } from "../../../protocol/message.ts";
import type { ConversationState } from "../../../protocol/state.ts";
import { currentTodo, progressText, todosInSight } from "../../../protocol/todos/progress.ts";
import { clip, type Line, span } from "../text/line.ts";
import type { Style } from "../text/palette.ts";

const MOST_ROWS = 5;
/** The rows of a terminal that the list leaves to all else. */
const OTHER_ROWS = 18;

const LOOKS: Record<Todo["state"], { mark: string; markStyle: Style; text: Style[] }> = {
  pending: { mark: "○", markStyle: "dim", text: [] },
  in_progress: { mark: "●", markStyle: "accent", text: ["bold"] },
  completed: { mark: "✓", markStyle: "good", text: ["dim"] },
  paused: { mark: "‖", markStyle: "warning", text: ["dim"] },
};

/** The progress, and the todos around the current one. It is one line between turns, or if `height` leaves no room. */
export function todoLines(state: ConversationState, width: number, height: number): Line[] {
  const todos = todosInSight(state);
  if (todos.length === 0) return [];
  const current = currentTodo(todos);
  const head = [span("Todo ", "bold"), span(progressText(todos), current ? "dim" : "good")];
  const hint = span(" · /todo", "dim");
  const rows = state.turn ? Math.min(MOST_ROWS, height - OTHER_ROWS) : 0;
  if (!current) return [clip(head, width)];
  if (rows < 2) return [clip([...head, hint, span("  "), ...todoLine(current, width)], width)];
  const from = Math.max(0, Math.min(todos.indexOf(current) - 1, todos.length - rows));
  return [
    todos.length > rows ? [...head, hint] : head,
    ...todos.slice(from, from + rows).map((todo) => [span("  "), ...todoLine(todo, width)]),
  ].map((line) => clip(line, width));
}

function todoLine({ state, text }: Todo, width: number): Line {
  const look = LOOKS[state];
  return [span(`${look.mark} `, look.markStyle), span(text.slice(0, 4 * width), ...look.text)];
}
