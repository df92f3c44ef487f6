import type { Conversation } from "../agent/conversation.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { Asker, Command } from "./command.ts";

export const setup: Command = {
  name: "setup",
  usage: "",
  summary: "Connect a model: a provider's key, or a local server",
  async run({ conversation, view }) {
    if (!view.interactive) throw new Refusal("invalid", "/setup needs an interface to ask in.");
    await connectModel(conversation, view);
    return {};
  },
};

export async function connectModel(conversation: Conversation, view: Asker): Promise<void> {
  await (await import("./setup/connect.ts")).connect(conversation, view);
}
