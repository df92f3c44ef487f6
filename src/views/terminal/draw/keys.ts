import type { Layout, Line } from "../text/line.ts";
import { columnLines } from "./table.ts";

const EVERYWHERE = [
  ["Enter", "Send; during a turn, queue"],
  ["Alt+Enter, Ctrl+J", "New line"],
  ["Ctrl+S", "Send in at the turn's next step"],
  ["Esc, Ctrl+C", "Interrupt; the draft stays"],
  ["Tab", "Complete a command, a model or a path; unfold a paste"],
  ["Up, Down", "Queued prompts, then earlier input"],
  ["Ctrl+R", "Search earlier input"],
  ["Shift+Tab", "Next approval mode: ask, sandbox, plan, auto"],
  ["Ctrl+T", "Choose which named files are attached"],
  ["Ctrl+G", "Write in $EDITOR"],
  ["Ctrl+O", "Open or fold tool output and reasoning"],
  ["Alt+Down, Alt+Up", "Open a subagent; go back to its parent"],
  ["F2", "Swap the CLI and the TUI"],
  ["F4", "Show the live conversations"],
  ["Ctrl+D", "Exit"],
];

const FULL_SCREEN = [
  ["PgUp, PgDn, wheel", "Scroll; Ctrl+Home and Ctrl+End go to the ends"],
  ["Click", "Open or fold a row; Shift+drag selects text"],
  ["Ctrl+F", "Search the conversation"],
  ["Ctrl+Y", "Copy a message or a code block"],
  ["F3", "Show the context window"],
];

export function keyLines(layout: Layout, fullScreen: boolean): Line[] {
  return columnLines([...EVERYWHERE, ...(fullScreen ? FULL_SCREEN : []), ["/help", "List the commands"]], layout);
}
