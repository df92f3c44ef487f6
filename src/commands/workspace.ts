import { resolve } from "node:path";
import { type Command, changed, say } from "./command.ts";
import { completePath, typedPath } from "./paths.ts";

export const workspace: Command = {
  name: "workspace",
  usage: "[dir]",
  summary: "Show or change the directory that the agent works in",
  complete: (conversation, typed) => completePath(conversation, typed).filter(({ value }) => value.endsWith("/")),
  run({ conversation, view }, path) {
    const { workspace: current, workspaceMissing } = conversation.state.settings;
    if (path === "") return say(`Workspace: ${current}${workspaceMissing ? " (gone)" : ""}`);
    const fromView = workspaceMissing && !path.startsWith("~");
    return changed(
      conversation.change({ workspace: fromView ? resolve(view.cwd, path) : typedPath(conversation, path) }),
    );
  },
};
