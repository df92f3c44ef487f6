import { counted } from "../protocol/amounts.ts";
import { Refusal } from "../protocol/refusal.ts";
import { type Command, say, table, words, wrongUsage } from "./command.ts";

export const mcp: Command = {
  name: "mcp",
  usage: "[restart [name]]",
  summary: "List the MCP servers, or restart one or all",
  complete: ({ workspace }, _typed, [verb]) =>
    words(verb === "restart" ? workspace.toolbox.mcpStatus().map(({ name }) => name) : ["restart"]),
  async run({ conversation }, argument) {
    const [whole, restart, name] = /^(?:list|(restart)(?:\s+(.+))?)?$/i.exec(argument) ?? [];
    if (whole === undefined) throw wrongUsage(mcp);
    // The user may just have mended a server's settings.
    if (!conversation.turns.busy) conversation.config.reload();
    const { toolbox, mcpReady } = conversation.workspace;
    await mcpReady;
    const names = toolbox.mcpStatus().map((server) => server.name);
    if (names.length === 0) {
      const waits = conversation.config.current.project.untrusted.some((risk) => risk.startsWith("connect the MCP"));
      if (waits) return say("The workspace's MCP servers wait for your trust. /trust reviews them.");
      return say("No MCP server is configured. Add one to config.toml as [[mcp.servers]].");
    }
    if (name !== undefined && !names.includes(name)) {
      throw new Refusal("missing", `There is no MCP server ${name}. Choose from: ${names.join(", ")}.`);
    }
    if (restart) {
      await toolbox.restartMcp(name === undefined ? names : [name]);
      conversation.measureSoon();
    }
    return table(toolbox.mcpStatus().map((each) => [each.name, each.state, each.error ?? counted(each.tools, "tool")]));
  },
};
