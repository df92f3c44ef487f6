import { resolve } from "node:path";
import { requireMode } from "../agent/modes.ts";
import { isConfined } from "../protocol/permissions.ts";
import { type Command, changed, say } from "./command.ts";
import { completePath, typedPath } from "./paths.ts";

export const workspace: Command = {
  name: "workspace",
  usage: "[dir]",
  summary: "Show or change the directory that the agent works in",
  complete: (conversation, typed) => completePath(conversation, typed).filter(({ value }) => value.endsWith("/")),
  async run({ conversation, view }, path) {
    const { workspace: current, workspaceMissing } = conversation.state.settings;
    if (path === "") return say(`Workspace: ${current}${workspaceMissing ? " (gone)" : ""}`);
    const fromView = workspaceMissing && !path.startsWith("~");
    const wanted = fromView ? resolve(view.cwd, path) : typedPath(conversation, path);
    const { mode } = conversation.state.permissions;
    if (isConfined(mode)) await requireMode(conversation, wanted, mode);
    return changed(conversation.change({ workspace: wanted }));
  },
};
