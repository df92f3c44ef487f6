import { counted } from "../protocol/amounts.ts";
import type { Outcome, Question } from "../protocol/outcome.ts";
import type { ConversationState } from "../protocol/state.ts";
import { can, needs } from "../protocol/views.ts";
import { type Command, type CommandView, say } from "./command.ts";

type Running = Pick<ConversationState, "turn" | "jobs">;

const leave = (outcome: Outcome = {}): Outcome => ({ ...outcome, action: { type: "leave" } });

function goesOn(id: string, { on }: CommandView): Outcome {
  const there = on ? ` --on ${on}` : "";
  return leave(say(`${id} stays live. "segue ps${there}" lists it, and${there} --name opens it again.`));
}

export const detach: Command = {
  name: "detach",
  usage: "",
  summary: "Leave, and let the conversation go on",
  run: ({ conversation, view }) => goesOn(conversation.state.id, view),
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
    // The answer is about what ran then, and more may begin while the question is open.
    for (let agreed: Running = { turn: null, jobs: 0 }; hasGrown(conversation.state, agreed); ) {
      agreed = conversation.state;
      const answer = await view.ask(stopOrLeave(agreed));
      if (answer === null) return {};
      if (answer === "leave") return goesOn(id, view);
    }
    await host.close({ reason: "exit", by: view.info.id });
    return leave();
  },
};

function hasGrown({ turn, jobs }: Running, before: Running): boolean {
  return (turn !== null && turn.id !== before.turn?.id) || jobs > before.jobs;
}

function stopOrLeave({ turn, jobs }: Running): Question {
  const what = [turn && "A turn", jobs > 0 && counted(jobs, "background job")].filter(Boolean).join(" and ");
  const [are, them] = jobs + (turn ? 1 : 0) > 1 ? ["are", "them"] : ["is", "it"];
  return {
    kind: "choice",
    text: `${what} ${are} running. Stop ${them}, or leave ${them} running?`,
    choices: [
      { value: "leave", key: "l", label: `Leave ${them} running` },
      { value: "stop", key: "s", label: `Stop ${them} and exit` },
    ],
  };
}
