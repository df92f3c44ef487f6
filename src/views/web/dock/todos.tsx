import { type ReactNode, useState } from "react";
import type { Todo } from "../../../protocol/message.ts";
import { currentTodo, doneCount, progressText, todosInSight } from "../../../protocol/todos/progress.ts";
import { visible } from "../../../protocol/visible.ts";
import { useConversation } from "../chat/context.ts";
import { Icon, type IconName } from "../parts/icon.tsx";

const LOOKS: Record<Todo["state"], { icon: IconName; label: string }> = {
  pending: { icon: "circle", label: "To do" },
  in_progress: { icon: "target", label: "In progress" },
  completed: { icon: "check", label: "Done" },
  paused: { icon: "pause", label: "Paused" },
};

/** The agent's todo list: one line with its progress and the current todo, which opens to all of it. */
export function Todos(): ReactNode {
  const todos = useConversation(todosInSight);
  const [open, setOpen] = useState(false);
  if (!todos?.length) return null;

  return (
    <section className="todos" aria-label="Todo list">
      <button type="button" className="line" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name="chevron" />
        <span className="line-name">Todo</span>{" "}
        <span className="line-text">{!open && visible(currentTodo(todos)?.text ?? "")}</span>{" "}
        <span className="line-state">
          {progressText(todos)}
          <progress value={doneCount(todos)} max={todos.length} aria-hidden="true" />
        </span>
      </button>
      {open && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a long list scrolls, and keys must reach it.
        <ol tabIndex={0}>
          {todos.map(({ id, state, text }) => (
            <li key={id} className={`todo-${state}`}>
              <Icon name={LOOKS[state].icon} />
              <span className="unseen">{LOOKS[state].label}: </span>
              <span>{visible(text)}</span>
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}
