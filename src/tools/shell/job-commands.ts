import { type Part, stdoutBlock } from "../content.ts";
import { oneLine } from "../text.ts";
import type { Job } from "./jobs.ts";
import { withoutColours } from "./live.ts";
import type { ShellSession } from "./session.ts";

export interface JobCommand {
  readOnly: boolean;
  /** The command that `bg` would start. */
  starts?: string;
  run(): Promise<Part[]>;
}

/** `bg COMMAND`, `jobs`, `output N` or `kill N`, when it is the whole of a call. */
export function jobCommand(text: string, shell: ShellSession): JobCommand | null {
  const { jobs, strays } = shell;
  const [, verb, rest = ""] = text.trim().match(/^(bg|jobs|output|kill)(?:[ \t]+(.*))?$/s) ?? [];
  const id = Number(rest.match(/^[#%]?(\d+)$/)?.[1]);

  if (verb === "bg" && rest !== "") {
    const run = async (): Promise<Part[]> => {
      const job = await shell.startJob(rest);
      return [
        `Started background job #${job.id}: \`${oneLine(rest)}\`\nUse \`output ${job.id}\` and \`kill ${job.id}\`.`,
      ];
    };
    return { readOnly: false, starts: rest, run };
  }
  if (verb === "jobs" && rest === "") {
    const lines = (): string[] => [
      ...jobs.all.map(describe),
      ...strays.map((pid) => `PID ${pid} running: started with &`),
    ];
    return { readOnly: true, run: async () => [lines().join("\n") || "No background jobs."] };
  }
  if (verb === "output" && id >= 0) {
    const job = jobs.find(id);
    const run = async (): Promise<Part[]> => [describe(job), stdoutBlock(withoutColours(job.output.text()))];
    return { readOnly: true, run };
  }
  // A large number is a PID. A small one that names no job must not reach bash, which would take it for one.
  if (verb === "kill" && id <= Math.max(jobs.all.length, 99) && !strays.includes(id)) {
    const job = jobs.find(id);
    return { readOnly: false, run: () => jobs.kill(job).then(() => [describe(job)]) };
  }
  return null;
}

function describe({ id, status, command }: Job): string {
  return `Job #${id} ${status}: \`${oneLine(command)}\``;
}
