import type { Todo } from "../message.ts";
import type { ConversationState } from "../state.ts";

export const NO_TODOS: readonly Todo[] = [];

export function doneCount(todos: readonly Todo[]): number {
  return todos.filter(({ state }) => state === "completed").length;
}

/** `2/5 done`. */
export function progressText(todos: readonly Todo[]): string {
  return `${doneCount(todos)}/${todos.length} done`;
}

/** The todo that is being worked on, or else the next one. */
export function currentTodo(todos: readonly Todo[]): Todo | undefined {
  const first = (wanted: Todo["state"]): Todo | undefined => todos.find(({ state }) => state === wanted);
  return first("in_progress") ?? first("pending") ?? first("paused");
}

/** The list that views keep in sight. A finished one goes with the user's next prompt. */
export function todosInSight({ todos = NO_TODOS, history }: ConversationState): readonly Todo[] {
  if (todos.length === 0 || currentTodo(todos)) return todos;
  const last = history.messages.findLast(
    ({ role, hide, metadata }) => (role === "user" && !hide) || metadata?.tool === "todo",
  );
  return last && last.role !== "user" ? todos : NO_TODOS;
}
