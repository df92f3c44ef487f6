import { isDirectory, ownWorkspace } from "../agent/config.ts";
import { ConversationStore } from "../store/conversation-store.ts";
import type { Command } from "./command.ts";
import { freeName } from "./fork.ts";

export const newCommand: Command = {
  name: "new",
  usage: "[name]",
  summary: "Begin another conversation with these settings",
  run({ conversation: { site, config, journal }, view }, name) {
    const { places } = site;
    const { folder } = journal.store;
    const { name: _title, env: _env, mcp: _mcp, workspace = view.cwd, ...settings } = config.current.chat;
    const id = freeName(places, name);
    const store = new ConversationStore(places, id, () => {});
    try {
      const shared = isDirectory(workspace) && workspace !== ownWorkspace(folder);
      store.updateConfig({ ...settings, workspace: shared ? workspace : view.cwd });
    } finally {
      store.close();
    }
    return { action: { type: "open", conversation: id } };
  },
};
