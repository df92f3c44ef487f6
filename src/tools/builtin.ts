import { append } from "./append.ts";
import { browser } from "./browser.ts";
import { patch } from "./patch.ts";
import { ipython } from "./python/tool.ts";
import { read } from "./read.ts";
import { save } from "./save.ts";
import { shell } from "./shell.ts";
import { subagent } from "./subagent.ts";
import { tmux } from "./tmux/tool.ts";
import { todo } from "./todo.ts";
import type { ToolSpec } from "./tool.ts";

/** The one list of Segue's own tools, in the order in which the model is offered them. */
export const BUILTIN_TOOLS: readonly ToolSpec[] = [
  shell,
  save,
  append,
  patch,
  read,
  browser,
  ipython,
  tmux,
  todo,
  subagent,
];
