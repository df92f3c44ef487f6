import { type Command, say } from "./command.ts";

export const diff: Command = {
  name: "diff",
  usage: "",
  summary: "Show what the agent's file tools changed",
  run({ conversation }) {
    const changes = conversation.workspace.toolbox.changes();
    if (changes.length === 0)
      return say("The file tools have changed nothing. Changes by shell commands are not tracked.");
    return { output: [{ kind: "changes", changes }] };
  },
};
