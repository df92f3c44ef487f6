import { openingCommand } from "../protocol/command-lines.ts";
import type { Outcome } from "../protocol/outcome.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { TerminalKind } from "../protocol/views.ts";
import { can } from "../protocol/views.ts";
import { type Command, type CommandContext, confirm, say, wrongUsage } from "./command.ts";

const TARGETS = { cli: "the plain command line", tui: "the full-screen terminal", web: "the browser" };

export const restart: Command = {
  name: "restart",
  usage: "[cli|tui|web]",
  summary: "Move to another interface; alone, restart on fresh code and config",
  actsOn: "moment",
  complete: (_conversation, _typed, earlier) =>
    earlier.length > 0 ? [] : Object.entries(TARGETS).map(([value, summary]) => ({ value, summary })),
  run(context, argument) {
    const target = argument.toLowerCase();
    if (target === "") return restartHost(context);
    if (target !== "cli" && target !== "tui" && target !== "web") throw wrongUsage(restart);
    const { info, interactive } = context.view;
    if (target === "web" && can(info, "page")) return say("This is the web interface already.");
    if (target !== "web" && interactive && !can(info, "terminal")) return toTerminal(context, target);
    return { action: { type: "switch", target } };
  },
};

async function toTerminal({ host, conversation, seen, view }: CommandContext, target: TerminalKind): Promise<Outcome> {
  if (await host.wakeTerminal(target, seen.parkings))
    return say(`The conversation goes on in your terminal's ${target.toUpperCase()}.`);
  return {
    output: [
      { kind: "text", text: "No terminal is parked on this conversation. Run this in one:" },
      { kind: "copy", text: openingCommand(conversation.state.id, target, view.on) },
    ],
  };
}

async function restartHost({ conversation, host, view }: CommandContext): Promise<Outcome> {
  const { journal, config, turns } = conversation;
  if (!view.interactive) throw new Refusal("invalid", "/restart needs an interface to restart.");
  config.onDisk();
  if (turns.busy) journal.notice("info", "Restarting when this turn ends.");
  let agreedJobs = 0;
  // The host has to close between two turns, and the next may begin while the question is open.
  for (;;) {
    const closed = await new Promise<{ done: Promise<void> } | null>((resolve, reject) =>
      turns.betweenTurns(() => {
        try {
          config.onDisk();
          resolve(
            conversation.state.jobs > agreedJobs ? null : { done: host.close({ reason: "restart", by: view.info.id }) },
          );
        } catch (error) {
          reject(error);
        }
      }),
    );
    if (closed) {
      await closed.done;
      // A host that was stopped meanwhile stays so.
      return conversation.state.closed?.reason === "restart" ? { action: { type: "restart" } } : {};
    }
    agreedJobs = conversation.state.jobs;
    const jobs = agreedJobs === 1 ? "a background job" : `${agreedJobs} background jobs`;
    if (!(await confirm(view, `Restarting ends ${jobs}. Go on?`, "Yes, restart"))) return say("Not restarted.");
  }
}
