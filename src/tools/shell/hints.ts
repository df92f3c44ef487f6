import type { ToolContext } from "../tool.ts";

const WANTS_TERMINAL =
  /\/dev\/tty|not a (tty|terminal)|no tty|terminal (is required|prompts disabled)|askpass|editor '?false|host key verification failed/i;
const MISPLACED_JOB_COMMAND = /bg: no job control|output: command not found/;

/** What to tell whoever ran a command that failed with this output. */
export function failureHints(output: string, context: ToolContext): string[] {
  const noTerminal = "There is no terminal here, so nothing can ask for a password or open an editor.";
  return [
    ...(WANTS_TERMINAL.test(output) ? [`${noTerminal} ${wayToTerminal(context)}`] : []),
    ...(MISPLACED_JOB_COMMAND.test(output)
      ? ["`bg`, `jobs`, `output` and `kill N` work only at the start of a call."]
      : []),
  ];
}

function wayToTerminal({ byUser, terminals }: ToolContext): string {
  if (byUser) return `Run it in \`/terminal new\`${terminals.isInstalled ? "" : ", once you have installed tmux"}.`;
  return terminals.isInstalled
    ? "Use options that need no input, or the tmux tool if you have it, or ask the user to run it in `/terminal new`."
    : "Use options that need no input, or ask the user to run it in a terminal of their own.";
}
