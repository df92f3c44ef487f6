import { contentOf, type Part, stdoutBlock } from "../content.ts";
import { oneLine } from "../text.ts";
import type { ToolResult, ToolRun } from "../tool.ts";
import { deadline, requireWithinLimit } from "./deadline.ts";
import type { Job } from "./jobs.ts";
import { LiveOutput } from "./live.ts";
import { innerPid } from "./processes.ts";
import type { ShellSession } from "./session.ts";

export interface JobCommand {
  readOnly: boolean;
  /** The command that `bg` would start. */
  starts?: string;
  run(run: ToolRun): Promise<ToolResult>;
}

const ok = (...parts: Part[]): ToolResult => ({ status: "ok", ...contentOf(parts) });

/** `bg COMMAND`, `jobs`, `output N [SECONDS [TEXT]]` or `kill N`, when it is the whole of a call. */
export function jobCommand(
  text: string,
  timeout: number | undefined,
  shell: ShellSession,
  outside = false,
): JobCommand | null {
  const { jobs } = shell;
  const strays = shell.strays.map(innerPid);
  const [, verb, rest = ""] = text.trim().match(/^(bg|jobs|output|kill)(?:[ \t]+(.*))?$/s) ?? [];
  const [, number, seconds, sought] = rest.match(/^[#%]?(\d+)(?:[ \t]+(\d+)s?(?:[ \t]+(.+))?)?$/) ?? [];
  const id = Number(number);

  if (verb === "bg" && rest !== "") {
    const run = async (): Promise<ToolResult> => {
      const job = await shell.startJob(rest, outside);
      return ok(
        `Started background job #${job.id}: \`${oneLine(rest)}\`\nUse \`output ${job.id}\` and \`kill ${job.id}\`.`,
      );
    };
    return { readOnly: false, starts: rest, run };
  }
  if (verb === "jobs" && rest === "") {
    const lines = (): string[] => [
      ...jobs.all.map((job) => job.report()),
      ...strays.map((pid) => `PID ${pid} running: started with &`),
    ];
    return { readOnly: true, run: async () => ok(lines().join("\n") || "No background jobs.") };
  }
  if (verb === "output" && id >= 0) {
    const job = jobs.find(id);
    const wait = Number(seconds ?? timeout ?? 0);
    requireWithinLimit(wait);
    return { readOnly: true, run: (run) => newOutput(job, wait, sought?.replace(/^(["'])(.+)\1$/, "$2"), run) };
  }
  // A large number is a PID. A small one that names no job must not reach bash, which would take it for one.
  if (verb === "kill" && seconds === undefined && id <= Math.max(jobs.all.length, 99) && !strays.includes(id)) {
    const job = jobs.find(id);
    return { readOnly: false, run: () => job.kill("killed").then(() => ok(job.report())) };
  }
  return null;
}

async function newOutput(job: Job, seconds: number, sought: string | undefined, run: ToolRun): Promise<ToolResult> {
  const notes: Part[] = [];
  if (seconds > 0) {
    const live = new LiveOutput(run.output);
    const { stop, cancel } = deadline(seconds, run.signal);
    await job.wait(sought, stop, (text) => live.write(Buffer.from(text)));
    cancel();
    live.end();
    if (run.signal.aborted) notes.push("The user interrupted the wait. The job goes on.");
    else if (stop.aborted) notes.push(`The wait ended after ${seconds} s. The job goes on.`);
  }
  const output = job.takeOutput();
  const result = ok(job.report(), output === "" ? "No new output" : stdoutBlock(output), ...notes);
  return run.signal.aborted ? { ...result, status: "interrupted" } : result;
}
