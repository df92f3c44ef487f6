import { requireWorkspace } from "../agent/gate.ts";
import { openingCommand } from "../protocol/command-lines.ts";
import { isConfined } from "../protocol/permissions.ts";
import { Refusal } from "../protocol/refusal.ts";
import { modeOf } from "../protocol/state.ts";
import { can } from "../protocol/views.ts";
import { oneLine } from "../tools/text.ts";
import { NO_TMUX } from "../tools/tmux/terminals.ts";
import type { Command } from "./command.ts";

export const terminal: Command = {
  name: "terminal",
  usage: "[id|new]",
  summary: "Take the keyboard in one of the agent's terminals, or in a shell of your own",
  complete: ({ workspace }) => [
    ...workspace.toolbox.terminals.all.map(({ name, command }) => ({ value: name, summary: oneLine(command) })),
    { value: "new", summary: "A shell of your own, in the workspace" },
  ],
  async run({ conversation: { workspace, state }, view }, argument) {
    if (!can(view.info, "terminal") && !can(view.info, "page"))
      throw new Refusal(
        "invalid",
        view.interactive
          ? `/terminal cannot be shown here. Give it after /restart web, or after "${openingCommand(state.id, "tui", view.on)}" in a terminal.`
          : "/terminal needs a keyboard, and a script has none. Use the CLI, the TUI or the web UI.",
      );
    const { terminals } = workspace.toolbox;
    if (!terminals.isInstalled) throw new Refusal("missing", `/terminal needs tmux. ${NO_TMUX}`);
    const wanted = argument.toLowerCase();
    const { all } = terminals;
    let session =
      wanted === ""
        ? all.toSorted((a, b) => b.usedAt - a.usedAt)[0]
        : all.find(({ name }) => name === wanted || name === `gptme_${wanted}`);
    if (!session && wanted !== "" && wanted !== "new") {
      const open = all.length > 0 ? `Open are: ${all.map(({ name }) => name).join(", ")}. ` : "";
      throw new Refusal("missing", `There is no terminal ${oneLine(argument)}. ${open}/terminal new starts a shell.`);
    }
    if (!session) requireWorkspace(state.settings);
    session ??= await terminals.startForUser(isConfined(modeOf(state)));
    session.usedAt = performance.now();
    const whose = terminals.users.includes(session)
      ? "your own shell"
      : `${terminals.isConfined(session) ? "in the sandbox; " : ""}the agent can read it`;
    return { action: { type: "terminal", terminal: { id: session.id, name: session.name, about: whose } } };
  },
};
