import type { Conversation } from "../agent/conversation.ts";
import { approvals } from "./approvals.ts";
import type { Command } from "./command.ts";
import { compact, context, tokens } from "./context.ts";
import { deleteCommand } from "./delete.ts";
import { diff } from "./diff.ts";
import { doctor } from "./doctor.ts";
import { edit } from "./edit.ts";
import { exportCommand } from "./export.ts";
import { fork } from "./fork.ts";
import { help } from "./help.ts";
import { jobs } from "./jobs.ts";
import { detach, exit } from "./leave.ts";
import { clear, log } from "./log.ts";
import { mcp } from "./mcp.ts";
import { merge } from "./merge.ts";
import { effort, model, models } from "./model.ts";
import { move } from "./move.ts";
import { newCommand } from "./new.ts";
import { overview } from "./overview.ts";
import { ownCommands } from "./own.ts";
import { plan } from "./plan.ts";
import { queue } from "./queue.ts";
import { rename } from "./rename.ts";
import { restart } from "./restart.ts";
import { resume } from "./resume.ts";
import { retry } from "./retry.ts";
import { backtrack, checkpoint, commit, rewind } from "./rewind.ts";
import { setup } from "./setup.ts";
import { shell } from "./shell.ts";
import { lesson, skills } from "./skills.ts";
import { summarize } from "./summarize.ts";
import { terminal } from "./terminal.ts";
import { todo } from "./todo.ts";
import { tools } from "./tools.ts";
import { trust } from "./trust.ts";
import { undo } from "./undo.ts";
import { workspace } from "./workspace.ts";

/** In the order of /help. */
export const commands: readonly Command[] = [
  ...[help, restart, detach, exit],
  ...[model, models, effort, tools, mcp, approvals, plan, workspace, trust],
  ...[context, tokens, compact, summarize, todo],
  ...[skills, lesson],
  ...[shell, terminal, jobs, diff, rewind, checkpoint, backtrack, commit, merge, move],
  ...[undo, edit, retry, queue],
  ...[newCommand, resume, overview, fork, rename, deleteCommand],
  ...[log, exportCommand, clear, setup, doctor],
];

/** With the aliases. */
export const commandNames: string[] = commands.flatMap(({ name, aliases = [] }) => [name, ...aliases]);

/** The built-in commands, and after them the user's and the project's as they are on disk now. */
export async function allCommands({ workspace }: Conversation): Promise<Command[]> {
  return [...commands, ...ownCommands(await workspace.library.fresh(), commands)];
}

export function findCommand(name: string, among = commands): Command | undefined {
  return among.find((command) => command.name === name || command.aliases?.includes(name));
}
