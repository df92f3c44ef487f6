import * as z from "zod/mini";
import { refuseOver } from "../protocol/limits.ts";
import { Refusal } from "../protocol/refusal.ts";
import { Capture } from "./capture.ts";
import { contentOf, type Part, stdoutBlock } from "./content.ts";
import { ALWAYS_ASKS } from "./grant.ts";
import { clearanceOf } from "./shell/clearance.ts";
import { jobCommand } from "./shell/job-commands.ts";
import { LiveOutput, withoutColours } from "./shell/live.ts";
import { oneLine } from "./text.ts";
import type { ToolContext, ToolResult, ToolRun } from "./tool.ts";
import { defineTool } from "./tool.ts";

const DEFAULT_TIMEOUT = 600;
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const LONGEST_COMMAND = 1024 * 1024;

/** What to tell the model when a failed command's output shows one of these. */
const HINTS: [RegExp, string][] = [
  [
    /\/dev\/tty|not a (tty|terminal)|no tty|terminal (is required|prompts disabled)|askpass|editor '?false|host key verification failed/i,
    "There is no terminal here, so nothing can ask for a password or open an editor. " +
      "Use options that need no input, or ask the user to run the command.",
  ],
  [
    /bg: no job control|output: command not found/,
    "`bg`, `jobs`, `output` and `kill N` work only at the start of a call.",
  ],
];

export const shell = defineTool({
  name: "shell",
  description:
    "Run a command in a persistent bash. The directory and variables carry over; there is no terminal or input. " +
    "For a server or a long job, call `bg COMMAND`, then `jobs`, `output N` or `kill N`, each as a whole call.",
  input: z.object({ command: z.string() }),
  example: { argument: "", body: "npm test" },
  fromText: (argument, body) => ({ command: body.trim() === "" ? argument : body }),

  async prepare({ command: given }, context) {
    // In a text saved with CRLF throughout, bash would take each CR for part of a word.
    const command = /(?<!\r)\n/.test(given) ? given : given.replaceAll("\r\n", "\n");
    refuseOver(LONGEST_COMMAND, command.length, "The command");
    if (command.trim() === "") throw new Refusal("invalid", "The command is empty.");
    if (command.includes("\0")) throw new Refusal("invalid", "bash cannot take a command with a NUL character.");
    const shown = {
      summary: oneLine(command),
      preview: { kind: "command" as const, text: command },
      editable: { text: command, input: (edited: string) => ({ command: edited }) },
    };
    const job = jobCommand(command, context.shell);
    if (!job) {
      const clearance = await clearanceOf(command, context.shell, context);
      return { ...shown, ...clearance, run: (run) => runCommand(command, context, run) };
    }
    const clearance = job.starts === undefined ? ALWAYS_ASKS : await clearanceOf(job.starts, context.shell, context);
    const run = async (): Promise<ToolResult> => ({ status: "ok", ...contentOf(await job.run()) });
    return { ...shown, ...clearance, harmless: job.readOnly, run };
  },
});

async function runCommand(command: string, context: ToolContext, { signal, output }: ToolRun): Promise<ToolResult> {
  const { outputs, shellTimeout: timeout = DEFAULT_TIMEOUT } = context;
  const capture = new Capture(outputs);
  const live = new LiveOutput(output);
  const late = new AbortController();
  const timer = timeout > 0 ? setTimeout(() => late.abort(), Math.min(timeout * 1000, LONGEST_TIMER_MS)) : undefined;
  const stop = AbortSignal.any([signal, late.signal]);
  const { code, meanwhile, notes } = await context.shell
    .run(command, stop, (bytes) => {
      capture.write(bytes);
      live.write(bytes);
    })
    .finally(() => {
      clearTimeout(timer);
      capture.end();
      live.end();
    });

  const text = withoutColours(capture.text());
  const parts: Part[] = [{ forModel: `Ran command: \`${oneLine(command)}\`` }, stdoutBlock(text), ...notes];
  if (meanwhile !== "") {
    parts.push("Background processes had printed before it:", stdoutBlock(withoutColours(meanwhile)));
  }
  if (signal.aborted) parts.push("The user interrupted the command.");
  else if (stop.aborted)
    parts.push(`The command timed out after ${timeout} s and was ended. Start long jobs with \`bg\`.`);
  else if (code !== 0) {
    parts.push(...HINTS.filter(([sign]) => sign.test(text)).map(([, hint]) => hint), `Return code: ${code}`);
  }
  const status = signal.aborted ? "interrupted" : code === 0 && !stop.aborted ? "ok" : "failed";
  const { content, shown } = contentOf(parts);
  return { status, content: `${content}\n`, shown, exitCode: stop.aborted ? undefined : code };
}
