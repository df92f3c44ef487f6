import { can } from "../protocol/views.ts";
import { type Command, parseCount, say } from "./command.ts";

export const diff: Command = {
  name: "diff",
  usage: "[n]",
  summary: "Show what the agent has changed, or what it changed for the nth last prompt",
  async run({ conversation, view }, count) {
    const { listChanges, nthLastPrompt } = await import("../agent/changes/turns.ts");
    const changes = await listChanges(
      conversation,
      count ? nthLastPrompt(conversation, parseCount(diff, count)) : undefined,
    );
    const { offReason } = await conversation.changes.recorder();
    const off = offReason ? `Rewind is off, so only what the file tools changed is known: ${offReason}.` : null;
    if (changes.length === 0)
      return say([`The agent has changed no file${count ? " in that turn" : ""}.`, off].filter(Boolean).join(" "));
    const canPick = can(view.info, "terminal") && changes.some(({ canTakeBack }) => canTakeBack);
    const note = off ?? (canPick ? `/rewind ${count ? `${count} ` : ""}--file takes one file back.` : null);
    return { output: [{ kind: "changes", changes }, ...(note ? [{ kind: "text", text: note } as const] : [])] };
  },
};
