import * as z from "zod/mini";
import { defineTool } from "../tool.ts";
import { NO_TMUX } from "./terminals.ts";

export const tmux = defineTool({
  name: "tmux",
  description:
    "Real terminals, for REPLs, debuggers and programs that prompt. One a line: `new-session COMMAND`, " +
    "`send-keys ID KEYS…` (as in tmux: `'y' Enter`, `C-c`), `wait ID [TIMEOUT=60] [QUIET=3]`, `inspect-pane ID`, " +
    "`kill-session ID`, `list-sessions`. For a password, ask the user to take the keyboard with `/terminal ID`.",
  input: z.object({ command: z.string() }),
  example: { argument: "", body: "new-session python3" },
  fromText: (argument, body) => ({ command: `${argument} ${body}`.trim() }),
  unavailable: ({ terminals }) => (terminals.isInstalled ? null : NO_TMUX),
  prepare: async ({ command }, context) => (await import("./prepare.ts")).prepareCall(command, context),
});
