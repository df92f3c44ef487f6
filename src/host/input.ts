import { requireWorkspace } from "../agent/open.ts";
import { withPiped } from "../agent/prompt-message.ts";
import { runCommand } from "../commands/run.ts";
import { limits, refuseOver } from "../protocol/limits.ts";
import { isCommand, type Outcome, shellCommandOf } from "../protocol/outcome.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { Params } from "../protocol/requests.ts";
import type { Connection } from "./connection.ts";
import type { Host } from "./host.ts";

const REMEMBERED_INPUTS = 50;

/** Takes what a user sent: a command is run, and a prompt gets a turn. The same id again gets the first answer. */
export function inputHandler(host: Host): (view: Connection, input: Params<"input/submit">) => Promise<Outcome> {
  const answers = new Map<string, Promise<Outcome>>();
  return (view, input) => {
    const answer = answers.get(input.id) ?? take(host, view, input);
    answers.set(input.id, answer);
    answer.catch(() => answers.delete(input.id));
    for (const id of answers.keys()) if (answers.size > REMEMBERED_INPUTS) answers.delete(id);
    return answer;
  };
}

async function take(host: Host, view: Connection, input: Params<"input/submit">): Promise<Outcome> {
  const { conversation } = host;
  const { id, files, steer } = input;
  const turn = input.turn ?? {};
  const send = async (text: string): Promise<void> => {
    settleWorkspace(host, view);
    await conversation.turns.submit({ id, text, files, steer }, turn);
  };
  if (isCommand(input.text) && input.piped === undefined) {
    return runCommand({ conversation, host, view, input: { id, turn, send } }, input.text);
  }

  const text = withPiped(input.text, input.piped);
  if (shellCommandOf(text) !== null && (input.piped !== undefined || files?.length)) {
    throw new Refusal("invalid", "A !command takes no piped input or attachment. Send it with a prompt.");
  }
  refuseOver(limits.message, text.length, "The message");
  if (text.trim() === "" && !files?.length) throw new Refusal("invalid", "The prompt is empty.");
  await send(text);
  // The sender may have emptied the draft already, or begun the next one. Other views may still show the prompt.
  const { draft } = conversation.state;
  const sent = text.trim();
  const left = draft.text.trim() === sent ? { text: "", by: view.info.id } : draft;
  if (view.interactive) conversation.journal.emit({ type: "draft/changed", draft: left, sent });
  return {};
}

/** A person was offered their directory in place of a workspace that is gone, and told that a prompt accepts it. */
export function settleWorkspace({ conversation }: Host, view: Connection): void {
  const { equipment, journal, turns } = conversation;
  if (!turns.busy) journal.catchUp();
  // Also picks up edits to the config files, and a workspace that has come back or gone.
  if (!turns.busy) equipment.reload();
  if (conversation.state.settings.workspaceMissing && view.interactive && !view.declinedWorkspace) {
    conversation.change({ workspace: view.cwd });
  }
  const cure = view.interactive ? "Choose another with /workspace DIR." : "Name another, with -w or in the config.";
  requireWorkspace(conversation.state, cure);
}
