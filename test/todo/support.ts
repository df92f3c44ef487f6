export const todoCall = (...lines) => ({ calls: [{ name: "todo", input: { command: lines.join("\n") } }] });

/** Three todos: one done, one under way and one to do. */
export const PLAN = todoCall(
  'add "Read the parser"',
  'add "Fix the bug"',
  'add "Run the tests"',
  "update 1 completed",
  "update 2 in_progress",
);

export const brief = (todos) => todos.map(({ id, state, text }) => `${id} ${state} ${text}`);
