import * as z from "zod/mini";
import { refuseOver } from "../protocol/limits.ts";
import { Refusal } from "../protocol/refusal.ts";
import { Capture, KEPT } from "./capture.ts";
import { contentOf, type Part, stdoutBlock } from "./content.ts";
import { ALWAYS_ASKS } from "./grant.ts";
import { described, optionalFlag, optionalWholeNumber } from "./input.ts";
import { denialHints } from "./sandbox/denials.ts";
import { clearanceOf } from "./shell/clearance.ts";
import { DEFAULT_TIMEOUT, deadline, LONGEST_TIMEOUT, requireWithinLimit } from "./shell/deadline.ts";
import { mayShowDenied, requireUndeniedCommand } from "./shell/denied.ts";
import { failureHints } from "./shell/hints.ts";
import { jobCommand } from "./shell/job-commands.ts";
import { LiveOutput, withoutColours } from "./shell/live.ts";
import { watchNamedFiles } from "./shell/touched.ts";
import { oneLine } from "./text.ts";
import type { ToolContext, ToolResult, ToolRun } from "./tool.ts";
import { defineTool } from "./tool.ts";

/** No one is asked about a command that only reads, so no one may be there to stop it. */
const READING_TIMEOUT = 60;
const LONGEST_COMMAND = 1024 * 1024;

/** In the written formats a timeout is a comment, so that gptme can run the same call. */
const TIMEOUT_LINE = /^\s*#[ \t]*timeout[ \t]*[:=]?[ \t]*(\d+)[ \t]*(?:s|seconds)?[ \t]*\n/i;
const TIMEOUT_ARGUMENT = /^(?:timeout[:= ]\s*)?"?(\d+)s?"?$/i;

const OUTSIDE_LINE = /^\s*#[ \t]*outside(?::[ \t]*true)?[ \t]*\n/i;
const OUTSIDE_ARGUMENT = /^outside(?:[:=]\s*true)?$/i;

export const shell = defineTool({
  name: "shell",
  description:
    "Run a command in a persistent bash. The directory and variables carry over; there is no terminal or input. " +
    `Of output past ${KEPT.head + KEPT.tail} bytes you get the start, the end and a file with all of it. ` +
    `A command is ended after ${DEFAULT_TIMEOUT} s unless the user has set another time, and one that only reads ` +
    `after ${READING_TIMEOUT} s. For up to ${LONGEST_TIMEOUT} s, give a timeout, or begin with the line \`# timeout: SECONDS\`. ` +
    "For a server or a long job, make `bg COMMAND` the whole call; you are told at your next step when it has ended. " +
    "Also as whole calls: `jobs`, `kill N`, `output N` for what job N has printed since you last looked, and " +
    "`output N SECONDS [TEXT]` to wait first until it ends or prints TEXT.",
  input: z.object({
    command: z.string(),
    timeout: described(optionalWholeNumber, "In seconds"),
    outside: described(optionalFlag, "Only in the sandbox: run outside it, which asks the user"),
  }),
  example: { argument: "", body: "npm test" },
  fromText: (argument, body) =>
    body.trim() === ""
      ? { command: argument }
      : {
          command: body,
          timeout: TIMEOUT_ARGUMENT.exec(argument)?.[1],
          outside: OUTSIDE_ARGUMENT.test(argument) || undefined,
        },

  async prepare({ command: given, timeout: givenTimeout, outside: givenOutside }, context) {
    // In a text saved with CRLF throughout, bash would take each CR for part of a word.
    const text = /(?<!\r)\n/.test(given) ? given : given.replaceAll("\r\n", "\n");
    refuseOver(LONGEST_COMMAND, text.length, "The command");
    const timed = text.replace(OUTSIDE_LINE, "");
    const command = timed.replace(TIMEOUT_LINE, "").replace(OUTSIDE_LINE, "");
    const timeout = Number(TIMEOUT_LINE.exec(timed)?.[1] ?? givenTimeout) || undefined;
    const mode = context.confinement()?.mode;
    const leaves = givenOutside || [text, text.replace(TIMEOUT_LINE, "")].some((each) => OUTSIDE_LINE.test(each));
    const outside = mode !== undefined && (leaves || context.byUser === true);
    const { shellTimeout: usual = DEFAULT_TIMEOUT } = context;
    requireWithinLimit(timeout ?? 0, Math.max(LONGEST_TIMEOUT, usual));
    if (command.trim() === "") throw new Refusal("invalid", "The command is empty.");
    if (command.includes("\0")) throw new Refusal("invalid", "bash cannot take a command with a NUL character.");
    const shown = {
      summary: oneLine(command),
      effect: { command: { text: command, cwd: context.shell.cwd } },
      preview: { kind: "command" as const, text },
      editable: {
        text,
        input: (edited: string) => ({ command: edited, timeout: givenTimeout, outside: givenOutside }),
      },
    };
    if (!context.byUser) requireUndeniedCommand(command, context, mode !== undefined && !outside);
    if (outside && mode === "plan" && !context.byUser)
      throw new Refusal("denied", "In plan mode nothing runs outside the sandbox. Put that step in the plan.");
    const job = jobCommand(command, timeout, context.shell, outside);
    if (!job || job.starts !== undefined) context.shell.requireDirectory();
    if (mode) {
      const run = job?.run ?? ((run: ToolRun) => runCommand(command, timeout ?? usual, context, run, outside));
      const question = outside ? "Run this outside the sandbox, with all your rights?" : undefined;
      return { ...shown, ...ALWAYS_ASKS, harmless: false, confined: !outside, question, run };
    }
    if (!job) {
      const proved = await clearanceOf(command, context.shell, context);
      const clearance = mayShowDenied(command, context.limits.rules()) ? { ...proved, harmless: false } : proved;
      const seconds = timeout ?? (clearance.harmless ? Math.min(usual || READING_TIMEOUT, READING_TIMEOUT) : usual);
      return { ...shown, ...clearance, run: (run) => runCommand(command, seconds, context, run) };
    }
    const clearance = job.starts === undefined ? ALWAYS_ASKS : await clearanceOf(job.starts, context.shell, context);
    return { ...shown, ...clearance, harmless: job.readOnly, run: job.run };
  },
});

async function runCommand(
  command: string,
  timeout: number,
  context: ToolContext,
  { signal, output }: ToolRun,
  outside = false,
): Promise<ToolResult> {
  const capture = new Capture(context.outputs());
  const live = new LiveOutput(output);
  const touchedBy = watchNamedFiles(command, context.workspace, context.shell.cwd);
  const { stop, cancel } = deadline(timeout, signal);
  const { code, meanwhile, notes } = await context.shell[outside ? "runOutside" : "run"](command, stop, (bytes) => {
    capture.write(bytes);
    live.write(bytes);
  }).finally(() => {
    cancel();
    capture.end();
    live.end();
  });

  const text = withoutColours(capture.text());
  const parts: Part[] = [{ forModel: `Ran command: \`${oneLine(command)}\`` }, stdoutBlock(text), ...notes];
  if (meanwhile !== "") {
    parts.push("Background processes had printed before it:", stdoutBlock(withoutColours(meanwhile)));
  }
  const mode = outside ? undefined : context.confinement()?.mode;
  if (mode) parts.push(...denialHints(text, mode, code !== 0));
  if (signal.aborted) parts.push("The user interrupted the command.");
  else if (stop.aborted)
    parts.push(
      `The command timed out after ${timeout} s and was ended. Give it a longer timeout, or start it with \`bg\`.`,
    );
  else if (code !== 0) {
    parts.push(...failureHints(text, context), `Return code: ${code}`);
  }
  const status = signal.aborted ? "interrupted" : code === 0 && !stop.aborted ? "ok" : "failed";
  const { content, shown } = contentOf(parts);
  const touched = [{ place: context.shell.cwd }, ...touchedBy(text)];
  return { status, content: `${content}\n`, shown, touched, exitCode: stop.aborted ? undefined : code };
}
