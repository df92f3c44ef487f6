import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Argument, Command, Option } from "commander";
import { findPlaces } from "../src/config/places.ts";
import type { Site } from "../src/config/site.ts";
import { positiveInteger } from "../src/handover/flags.ts";
import { TOOL_FORMATS, type ToolFormat } from "../src/protocol/message.ts";
import { messageOf } from "../src/protocol/refusal.ts";
import { visible } from "../src/protocol/visible.ts";
import { trySandbox } from "../src/tools/sandbox/availability.ts";
import { removeFolder } from "../src/tools/sandbox/scratch.ts";
import { type Attempt, attempt, type Setting } from "./attempt.ts";
import { progressLine, report } from "./report.ts";
import { TASKS, type Task } from "./tasks.ts";

interface Flags {
  model?: string;
  toolFormat?: ToolFormat[];
  maxSteps: number;
  timeout: number;
  unconfined?: boolean;
}

/** Resolves with the exit code, which is 0 however many tasks fail. `programs` is the folder of the built programs. */
export async function main(programs: string): Promise<number> {
  const line = commandLine().parse();
  const { toolFormat = TOOL_FORMATS, unconfined, ...flags } = line.opts<Flags>();
  const tasks = TASKS.filter(({ name }) => line.args.length === 0 || line.args.includes(name));

  const root = realpathSync(mkdtempSync(join(tmpdir(), "segue-eval-")));
  const env = { ...process.env, XDG_DATA_HOME: join(root, "data"), GPTME_LOGS_HOME: join(root, "logs") };
  const site: Site = { places: findPlaces(env), env, cwd: root, programs };
  const workspace = join(root, "work");
  const interrupt = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.once(name, () => interrupt.abort(new Error("Interrupted.")));
  const setting: Setting = {
    ...flags,
    site,
    workspace,
    mode: unconfined ? "auto" : "sandbox",
    signal: interrupt.signal,
  };

  const attempts: Attempt[] = [];
  try {
    if (!unconfined) await requireSandbox(site, workspace);
    for (const format of new Set(toolFormat)) await attemptAll(tasks, format, setting, attempts);
    return 0;
  } catch (error) {
    console.error(visible(messageOf(error)));
    return interrupt.signal.aborted ? 130 : 1;
  } finally {
    for (const folder of [site.places.runtime, env.XDG_DATA_HOME, workspace]) removeFolder(folder);
    if (attempts.length === 0) rmSync(root, { recursive: true, force: true });
    else {
      const where = unconfined ? "unconfined" : "in the sandbox";
      console.log(`${visible(attempts[0]?.model ?? "")}, ${where}, at most ${flags.maxSteps} steps a task.\n`);
      console.log(`${report(attempts)}\n\nThe conversations are in ${site.places.logs}`);
    }
  }
}

async function attemptAll(tasks: Task[], format: ToolFormat, setting: Setting, attempts: Attempt[]): Promise<void> {
  for (const task of tasks) {
    const made = await attempt(task, format, setting);
    // A wrong key or address is no score of the model's.
    if (attempts.length === 0 && made.steps === 0) throw new Error(`The model gave no reply. ${made.error ?? ""}`);
    attempts.push(made);
    console.error(progressLine(made));
  }
}

async function requireSandbox(site: Site, workspace: string): Promise<void> {
  await trySandbox(site, workspace).catch((error) => {
    throw new Error(`${messageOf(error)} With --unconfined, the model's commands run with your rights.`);
  });
}

function commandLine(): Command {
  return new Command("npm run eval --")
    .description("Has a model try small coding tasks in each tool format, and checks the results.")
    .addArgument(new Argument("[tasks...]", "only these tasks").choices(TASKS.map(({ name }) => name)))
    .option("-m, --model <model>", "provider/model, in place of the configured one")
    .addOption(new Option("--tool-format <formats...>", "only these formats").choices(TOOL_FORMATS))
    .option("--max-steps <count>", "the most replies for a task", positiveInteger, 10)
    .option("--timeout <seconds>", "the most time for a task", positiveInteger, 600)
    .option("--unconfined", "run the model's commands and code with your rights, outside the sandbox");
}
