import { type Command, wrongUsage } from "./command.ts";
import { completePath } from "./paths.ts";

export const shell: Command = {
  name: "shell",
  usage: "<command>",
  summary: "Run a command yourself, in the agent's shell; !command does too",
  complete: completePath,
  async run({ input }, command) {
    if (command === "") throw wrongUsage(shell);
    await input.send(command.startsWith("[") ? `! ${command}` : `!${command}`);
    return {};
  },
};
