import { isDirectory } from "../agent/config.ts";
import { leaveOut, markSent } from "../agent/draft.ts";
import { requireBareShellCommand, withPiped } from "../agent/prompt-message.ts";
import { commandNames } from "../commands/registry.ts";
import { runCommand } from "../commands/run.ts";
import { limits, refuseOver } from "../protocol/limits.ts";
import { commandName, isCommand, type Outcome, shellCommandOf } from "../protocol/outcome.ts";
import type { ApprovalMode } from "../protocol/permissions.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { Params } from "../protocol/requests.ts";
import type { HostAccess } from "./access.ts";
import type { View } from "./view.ts";

/** Takes what a user sent: a command is run, and a prompt gets a turn. */
export async function takeInput(host: HostAccess, view: View, input: Params<"input/submit">): Promise<Outcome> {
  const { conversation } = host;
  const { id, files, piped, seen, turn = {} } = input;
  const leftOut = view.interactive ? conversation.state.draft.leftOut : undefined;
  const send = (text: string, mode?: ApprovalMode): Promise<void> => {
    // The user was offered their directory in place of a workspace that is gone, and told that a prompt accepts it.
    const { workspace, workspaceMissing } = conversation.state.settings;
    if (view.offersOwnDirectory && workspaceMissing && !isDirectory(workspace))
      conversation.change({ workspace: view.cwd });
    view.offersOwnDirectory = false;
    return conversation.turns.submit(
      { id, text, files, leftOut },
      mode ? { ...turn, mode, autoApprove: false } : turn,
      input.steer,
    );
  };
  const forgetLeftOut = (): void => {
    if (!leftOut) return;
    leaveOut(conversation, leftOut, false);
    conversation.autosave.flush();
  };
  if (isCommand(input.text) && piped === undefined) {
    if (!seen) throw new Refusal("invalid", "A command must say what its view had seen.");
    const outcome = await runCommand({ conversation, host, view, seen, input: { id, turn, send } }, input.text);
    // A skill's /NAME has been sent as a prompt.
    if (!commandNames.includes(commandName(input.text))) forgetLeftOut();
    return outcome;
  }
  const text = withPiped(input.text, piped);
  requireBareShellCommand(text, files, piped);
  refuseOver(limits.message, text.length, "The message");
  if (text.trim() === "" && !files?.length) throw new Refusal("invalid", "The prompt is empty.");
  await send(text);
  if (shellCommandOf(text) === null) forgetLeftOut();
  if (view.interactive) markSent(conversation, view.info.id, text, input.draft);
  return {};
}
