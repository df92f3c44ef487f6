import { counted, shortDuration } from "../protocol/amounts.ts";
import { Refusal } from "../protocol/refusal.ts";
import { withoutColours } from "../tools/shell/live.ts";
import { commandOf } from "../tools/shell/processes.ts";
import type { ShellSession } from "../tools/shell/session.ts";
import { oneLine } from "../tools/text.ts";
import { type Command, say, table, words, wrongUsage } from "./command.ts";

export const jobs: Command = {
  name: "jobs",
  usage: "[n|kill n|kill all]",
  summary: "List the background jobs, show one's latest output, or end them",
  complete({ workspace }, _typed, [verb]) {
    const { shell } = workspace.toolbox;
    const numbered = shell.jobs.all
      .filter(({ isRunning }) => isRunning || verb !== "kill")
      .map(({ id, command }) => ({ value: `${id}`, summary: oneLine(command) }));
    return [...numbered, ...words(verb === "kill" ? [...shell.strays.map(String), "all"] : ["kill"])];
  },
  async run({ conversation }, argument) {
    const { shell } = conversation.workspace.toolbox;
    if (argument === "")
      return shell.jobs.all.length + shell.strays.length > 0 ? table(rowsOf(shell)) : say("No background jobs.");
    const [, kill, which] = /^(kill\s+)?[#%]?(\d+|all)$/i.exec(argument) ?? [];
    const isAll = which?.toLowerCase() === "all";
    if (!which || (isAll && !kill)) throw wrongUsage(jobs);
    const named = shell.jobs.all.filter(({ id }) => isAll || id === Number(which));
    const strays = isAll ? shell.strays : shell.strays.filter((pid) => named.length === 0 && pid === Number(which));
    const [job] = named;
    if (!isAll && !job && !(kill && strays.length > 0))
      throw new Refusal("missing", `There is no job ${which}. /jobs lists them.`);
    if (!kill && job) return say(`${job.line}\n${withoutColours(job.latest).trimEnd() || "No output"}`);

    const running = named.filter(({ isRunning }) => isRunning);
    const count = running.length + strays.length;
    await Promise.all([
      ...running.map((each) => each.kill("killed by the user")),
      ...strays.map((pid) => shell.endStray(pid)),
    ]);
    return say(count > 0 ? `Ended ${counted(count, "job")}.` : job && !isAll ? job.line : "No job is running.");
  },
};

function rowsOf({ jobs: { all }, strays }: ShellSession): string[][] {
  return [
    ...all.map(({ id, status, isRunning, startedAt, command }) => [
      `${id}`,
      isRunning ? `running for ${shortDuration(Date.now() - startedAt)}` : status,
      oneLine(command),
    ]),
    ...strays.map((pid) => [`${pid}`, "running", `${commandOf(pid)} &`]),
  ];
}
