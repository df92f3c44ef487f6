import { type Command, changed, table } from "./command.ts";

export const tools: Command = {
  name: "tools",
  usage: "[+a|-a|a,b|all|default]",
  summary: "List the tools, or select them as -t does",
  complete: ({ workspace, state }) => [
    ...workspace.toolbox.builtin.map(({ name }) => ({
      value: `${state.settings.tools.includes(name) ? "-" : "+"}${name}`,
    })),
    { value: "all" },
    { value: "default" },
    { value: "read-only" },
    { value: "none" },
  ],
  async run({ conversation }, selection) {
    if (selection !== "") return changed(conversation.change({ tools: selection.replace(/,\s+/g, ",").split(/\s+/) }));
    // The user may just have installed what a tool needs.
    if (!conversation.turns.busy) conversation.config.reload();
    const { workspace } = conversation;
    await workspace.mcpReady;
    const { toolbox } = workspace;
    const { tools: offered, lacking } = workspace.tools();
    const firstSentence = (text: string): string => (text.split(/(?<=\.)\s|\n/)[0] ?? "").slice(0, 100);
    return table([
      ...[...toolbox.builtin, ...toolbox.mcp].map((tool) => [
        tool.name,
        offered.includes(tool) ? "on" : "off",
        tool.unavailable?.() ?? firstSentence(tool.description),
      ]),
      ...lacking.map((name) => [name, "lacking", "A gptme tool that Segue does not have."]),
      ...toolbox.mcpStatus().flatMap(({ name, error }) => (error ? [[name, "failed", error]] : [])),
    ]);
  },
};
