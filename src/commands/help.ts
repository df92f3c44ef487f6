import type { Command } from "./command.ts";

export const help: Command = {
  name: "help",
  usage: "",
  summary: "List the commands",
  run: async ({ commands }) => ({
    output: [
      {
        kind: "table",
        rows: (await commands()).map(({ name, usage, summary }) => [`/${name} ${usage}`.trim(), summary]),
      },
      { kind: "text", text: "/restart cli|tui|web moves this conversation, even mid-reply. !command runs a command." },
    ],
  }),
};
