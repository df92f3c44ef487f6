import { setTimeout as delay } from "node:timers/promises";
import { isRefusal, Refusal } from "../../protocol/refusal.ts";
import { Capture } from "../capture.ts";
import { contentOf, type Part } from "../content.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import { denialHints } from "../sandbox/denials.ts";
import { oneLine } from "../text.ts";
import type { ToolContext, ToolResult, ToolRun } from "../tool.ts";
import type { Session } from "./session.ts";
import type { Step } from "./steps.ts";

/** How long a program has to answer its keys before the screen is read. */
const ANSWER_MS = 1000;
const LOOK_EVERY_MS = 100;
const KEPT_LINES = { head: 50, tail: 150 };

/** Runs a call's steps until one fails, and words their results as gptme does. */
export async function runSteps(
  steps: Step[],
  confinement: Confinement | null,
  context: ToolContext,
  { signal }: ToolRun,
): Promise<ToolResult> {
  const parts: Part[] = [];
  let failed = false;
  const work = async (): Promise<void> => {
    for (const [at, step] of steps.entries()) {
      if (signal.aborted) return;
      try {
        await context.terminals.enter(confinement);
        // A wait that follows gives the program its time.
        parts.push(...(await runStep(step, steps[at + 1]?.verb === "wait" ? 0 : ANSWER_MS, context, signal)));
      } catch (error) {
        if (!isRefusal(error)) throw error;
        failed = true;
        parts.push(`Error: ${error.message}${at + 1 < steps.length ? " The rest of the call was not run." : ""}`);
        return;
      }
    }
  };
  await (confinement?.during(work) ?? work());
  if (confinement) {
    const hints = denialHints(contentOf(parts).content, confinement.mode, failed);
    parts.push(...confinement.takeNotes(), ...hints);
  }
  if (signal.aborted) parts.push("The user interrupted the call. What runs in the sessions goes on.");
  return { status: signal.aborted ? "interrupted" : failed ? "failed" : "ok", ...contentOf(parts, "\n") };
}

async function runStep(step: Step, answerMs: number, context: ToolContext, signal: AbortSignal): Promise<Part[]> {
  const { terminals, shell, outputs } = context;
  const shown = async (status: string, session: Session, after = 0): Promise<Part[]> => {
    await pause(after, signal);
    const text = await session.text();
    return [
      status,
      text === null ? `${session.name} has ended.` : { info: "output", text: shortened(text, outputs()) },
    ];
  };
  if (step.verb === "list-sessions") {
    const rows = terminals.agents.map(({ name, command }) => `${name}: ${oneLine(command)}`);
    return [rows.length > 0 ? `Active tmux sessions:\n${rows.join("\n")}` : "There are no tmux sessions."];
  }
  if (step.verb === "new-session") {
    const session = await terminals.startForAgent(step.command, shell.cwd);
    return shown(`Running \`${oneLine(session.command)}\` in session ${session.name}.`, session, answerMs);
  }
  const session = terminals.agents.find(({ name }) => name === step.id);
  if (!session) throw noSession(step.id, terminals.agents);
  await session.takeForAgent();
  switch (step.verb) {
    case "inspect-pane":
      return shown("Pane content:", session);
    case "send-keys":
      await session.sendKeys(step.keys);
      return shown(`Sent '${oneLine(step.written)}' to pane \`${session.name}\``, session, answerMs);
    case "kill-session":
      await session.kill();
      return [`Killed tmux session with ID ${session.name}`];
    case "wait":
      return shown(`Session \`${session.name}\` ${await untilQuiet(session, step, signal)}.`, session);
  }
}

/** Resolves with how the wait ended, in words. */
async function untilQuiet(
  session: Session,
  times: { timeout: number; quiet: number },
  signal: AbortSignal,
): Promise<string> {
  const began = performance.now();
  const secondsSince = (time: number): number => (performance.now() - time) / 1000;
  for (let seen: string | null = null, changedAt = began; ; await pause(LOOK_EVERY_MS, signal)) {
    const text = await session.text();
    // No time is given, since the check for loops knows a repeat by its result.
    if (text === null || signal.aborted) return "is no longer waited for";
    if (text !== seen) [seen, changedAt] = [text, performance.now()];
    if (secondsSince(changedAt) >= times.quiet) return `output stabilized (quiet for ${times.quiet}s)`;
    if (secondsSince(began) >= times.timeout) return `timed out after ${times.timeout}s, and is still active`;
  }
}

function noSession(id: string, sessions: Session[]): Refusal {
  const others = sessions.map(({ name }) => name).join(", ");
  return new Refusal(
    "missing",
    `There is no session ${oneLine(id)}. ${others === "" ? "None is active" : `Active: ${others}`}. ` +
      "A session ends with its shell, at a restart, and when the sandbox or the workspace changes.",
  );
}

function shortened(text: string, folder: string): string {
  const { head, tail } = KEPT_LINES;
  const lines = text.split("\n");
  const over = lines.length - head - tail;
  if (over > 0) lines.splice(head, over, `... (${over} lines truncated) ...`);
  const capture = new Capture(folder);
  capture.write(Buffer.from(lines.join("\n")));
  capture.end();
  return capture.text();
}

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return delay(ms, undefined, { signal }).catch(() => {});
}
