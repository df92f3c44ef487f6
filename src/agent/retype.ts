import { limits, refuseOver } from "../protocol/limits.ts";
import type { Message } from "../protocol/message.ts";
import { shellCommandOf } from "../protocol/outcome.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { Params } from "../protocol/requests.ts";
import type { Conversation } from "./conversation.ts";
import { replaceMessage, withContent } from "./edits.ts";
import { requireNoCommand, retypedPrompt } from "./prompt-message.ts";
import { requireLogSeen, seenMessage } from "./stale.ts";

/** Gives a message the text that a user edited it to. A prompt is read as if it had just been typed. */
export async function retype(conversation: Conversation, request: Params<"message/retype">): Promise<void> {
  const { journal, turns } = conversation;
  const { id, message, seen, text } = request;
  const locate = (dropsRest: boolean): number => {
    const index = seenMessage(journal, message, seen);
    if (dropsRest) requireLogSeen(journal, seen);
    return index;
  };
  refuseOver(limits.message, text.length, "The message");
  const index = locate(request.rerun);
  turns.requireIdle("Editing a message");
  const old = journal.messages[index] as Message;
  const isPrompt = old.role === "user";
  if (isPrompt) requireNoCommand(text, old.content);
  // An edit of a plan that has since been answered would seem to change what is carried out, and would not.
  const isPlan = Boolean(old.metadata?.segue?.plan);

  // A !command in the log stands for one that ran, and is followed by its output.
  const isShell = isPrompt && shellCommandOf(text) !== null;
  const isLast = index === journal.messages.findLastIndex(({ role }) => role === "user");
  if (isPrompt && (request.rerun || (isShell && isLast))) {
    locate(true);
    return turns.startWith({ id, options: {}, needsModel: !isShell }, async (scope) => {
      const edited = await retypedPrompt(scope, old, text);
      replaceMessage(journal, locate(true), edited, true);
      return edited;
    });
  }
  if (isShell) throw new Refusal("invalid", "Only your last message can be edited into a !command, which then runs.");

  const edited = isPrompt ? await retypedPrompt(conversation, old, text) : withContent(old, text);
  // Another view may have acted while the files were read.
  turns.requireIdle("Editing a message");
  replaceMessage(journal, locate(isPlan), edited);
  const waits = isPlan && index === journal.messages.findLastIndex(({ hide }) => !hide);
  journal.notice(
    "info",
    waits
      ? "Edited the plan. It still waits for your answer."
      : `Edited message ${index}. /retry asks the model again from your last prompt.`,
  );
}
