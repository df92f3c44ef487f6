import { counted, shortDuration } from "../protocol/amounts.ts";
import { Refusal } from "../protocol/refusal.ts";
import { withoutColours } from "../tools/shell/live.ts";
import { commandOf } from "../tools/shell/processes.ts";
import type { ShellSession } from "../tools/shell/session.ts";
import { oneLine } from "../tools/text.ts";
import type { Session } from "../tools/tmux/session.ts";
import { type Command, say, table, words, wrongUsage } from "./command.ts";

export const jobs: Command = {
  name: "jobs",
  usage: "[n|kill n|kill all]",
  summary: "List the background jobs, show one's latest output, or end them",
  complete({ workspace }, _typed, [verb]) {
    const { shell, terminals } = workspace.toolbox;
    const numbered = shell.jobs.all
      .filter(({ isRunning }) => isRunning || verb !== "kill")
      .map(({ id, command }) => ({ value: `${id}`, summary: oneLine(command) }));
    return [
      ...numbered,
      ...words(
        verb === "kill" ? [...shell.strays.map(String), ...terminals.all.map(({ name }) => name), "all"] : ["kill"],
      ),
    ];
  },
  async run({ conversation }, argument) {
    const { shell, terminals } = conversation.workspace.toolbox;
    if (argument === "") {
      const rows = rowsOf(shell, terminals.all);
      return rows.length > 0 ? table(rows) : say("No background jobs.");
    }
    const [, kill, which] = /^(kill\s+)?[#%]?(\d+|all|[a-z]+_\d+)$/i.exec(argument) ?? [];
    const isAll = which?.toLowerCase() === "all";
    if (!which || (isAll && !kill)) throw wrongUsage(jobs);
    const named = shell.jobs.all.filter(({ id }) => isAll || id === Number(which));
    const strays = isAll ? shell.strays : shell.strays.filter((pid) => named.length === 0 && pid === Number(which));
    const sessions = terminals.all.filter(({ name }) => isAll || name === which.toLowerCase());
    if (!kill && sessions.length > 0) return say(`${which} is a terminal. /terminal ${which} opens it.`);
    const [job] = named;
    if (!isAll && !job && !(kill && strays.length + sessions.length > 0))
      throw new Refusal("missing", `There is no job ${which}. /jobs lists them.`);
    if (!kill && job) return say(`${job.line}\n${withoutColours(job.latest).trimEnd() || "No output"}`);

    const running = named.filter(({ isRunning }) => isRunning);
    const count = running.length + strays.length + sessions.length;
    await Promise.all([
      ...running.map((each) => each.kill("killed by the user")),
      ...strays.map((pid) => shell.endStray(pid)),
      ...sessions.map((session) => session.kill()),
    ]);
    return say(count > 0 ? `Ended ${counted(count, "job")}.` : job && !isAll ? job.line : "No job is running.");
  },
};

function rowsOf({ jobs: { all }, strays }: ShellSession, terminals: Session[]): string[][] {
  return [
    ...all.map(({ id, status, isRunning, startedAt, command }) => [
      `${id}`,
      isRunning ? `running for ${shortDuration(Date.now() - startedAt)}` : status,
      oneLine(command),
    ]),
    ...strays.map((pid) => [`${pid}`, "running", `${commandOf(pid)} &`]),
    ...terminals.map(({ name, startedAt, command }) => [
      name,
      `open for ${shortDuration(Date.now() - startedAt)}`,
      oneLine(command),
    ]),
  ];
}
