import type { Outcome } from "../protocol/outcome.ts";
import { can, needs } from "../protocol/views.ts";
import { type Command, say } from "./command.ts";

const leave = (outcome: Outcome = {}): Outcome => ({ ...outcome, action: { type: "leave" } });
const goesOn = (id: string): Outcome => leave(say(`${id} stays live. "segue ps" lists it, and --name opens it again.`));

export const detach: Command = {
  name: "detach",
  usage: "",
  summary: "Leave, and let the conversation go on",
  run: ({ conversation }) => goesOn(conversation.state.id),
};

export const exit: Command = {
  name: "exit",
  aliases: ["quit"],
  usage: "",
  summary: "Leave; the last view ends the host",
  actsOn: "moment",
  async run({ conversation, host, view }) {
    const { id } = conversation.state;
    const isLast = (): boolean =>
      !conversation.state.views.some(
        (other) => other.id !== view.info.id && (can(other, "answer") || needs(other, "host")),
      );
    if (!isLast() || !view.interactive) return leave();
    // The answer is about one turn, and the next may begin while the question is open.
    for (let agreed = ""; conversation.state.turn && conversation.state.turn.id !== agreed; ) {
      agreed = conversation.state.turn.id;
      const answer = await view.ask({
        kind: "choice",
        text: "A turn is running. Stop it, or leave it running?",
        choices: [
          { value: "leave", key: "l", label: "Leave it running" },
          { value: "stop", key: "s", label: "Stop it and exit" },
        ],
      });
      if (answer === null) return {};
      if (answer === "leave") return goesOn(id);
    }
    await host.close({ reason: "exit", by: view.info.id });
    return leave();
  },
};
