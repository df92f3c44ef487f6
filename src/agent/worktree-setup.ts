import { existsSync } from "node:fs";
import { join } from "node:path";
import { readBytes } from "../config/read.ts";
import { inProject, keptFile, worktreeAt } from "../config/worktree.ts";
import { replaceFile } from "../config/write.ts";
import { messageOf } from "../protocol/refusal.ts";
import { modeOf } from "../protocol/state.ts";
import { Capture } from "../tools/capture.ts";
import { startUnconfined } from "../tools/guard.ts";
import { DEFAULT_TIMEOUT, deadline } from "../tools/shell/deadline.ts";
import { withoutColours } from "../tools/shell/live.ts";
import { endOf, oneLine } from "../tools/text.ts";
import { apartFromWork } from "../worktrees/work.ts";
import { some } from "./changes/report.ts";
import { runProcess } from "./hooks/process.ts";
import { showActivity, type TurnScope } from "./scope.ts";

const CHARACTERS_IN_A_WARNING = 1500;

/** Runs the project's setup command, if this worktree has not had it. However that ends, it is not run again. */
export async function setUpWorktree(scope: TurnScope, command: string): Promise<void> {
  const { site, journal, workspace, signal } = scope;
  const worktree = worktreeAt(site.places, workspace.path);
  if (!worktree || signal.aborted || modeOf(journal.state) === "plan") return;
  const mark = keptFile(worktree, "setup");
  const title = `The worktree's setup command \`${oneLine(command)}\``;
  const warn = (what: string): void => {
    journal.notice("warning", `${title} ${what}`);
    journal.record({ role: "system", content: `${title} ${what}`, hide: true });
  };
  if (existsSync(mark)) {
    if (`${readBytes(mark)}` !== "begun") return;
    replaceFile(mark, "ended");
    return warn("was cut off with the last host, and may have to be run again.");
  }
  await workspace.toolbox.prepareMode();
  replaceFile(mark, "begun");
  journal.notice("info", `Setting up the worktree: ${oneLine(command)}`);
  showActivity(journal, "tool");
  const { result: failure, made } = await apartFromWork(site, worktree, () =>
    run(scope, command).catch((error) => `could not run: ${messageOf(error)}`),
  );
  replaceFile(mark, "ended");
  showActivity(journal, "model");
  if (failure) warn(failure);
  if (made.length > 0) journal.notice("info", `/merge will leave out what the setup made: ${some(made)}.`);
}

/** Under the turn's confinement, since confined work may have written the scripts that it calls. Gives what went wrong. */
async function run({ site, journal, config, workspace, signal }: TurnScope, command: string): Promise<string | null> {
  const { confinement, env } = await workspace.toolbox.surroundings();
  const sandbox = await confinement?.running();
  const seconds = config.current.user.segue.shellTimeout ?? DEFAULT_TIMEOUT;
  const output = new Capture(join(journal.store.folder, "tool-outputs"));
  const variables = sandbox ? (await sandbox.environment).env : env;
  const { stop, cancel } = deadline(seconds, signal);
  const start = (): Promise<number | null> =>
    runProcess(sandbox?.start ?? startUnconfined, {
      command: `exec >&2\n${command}`,
      cwd: workspace.path,
      env: { ...variables, SEGUE_CHECKOUT: inProject(site.places, workspace.path) },
      input: "",
      stop,
      onStderr: (bytes) => output.write(bytes),
    });
  try {
    const code = await (confinement ? confinement.during(start) : start());
    if (code === 0) return null;
    const stopped = signal.aborted ? "was interrupted" : `was ended after ${seconds} s`;
    const said = endOf(withoutColours(output.text()).trim(), CHARACTERS_IN_A_WARNING);
    return `${code === null ? stopped : `failed with exit code ${code}`}, and is not run again.\n${said}`.trim();
  } finally {
    cancel();
    output.end();
  }
}
