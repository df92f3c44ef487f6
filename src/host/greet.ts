import type { Conversation } from "../agent/conversation.ts";
import { connectModel } from "../commands/setup.ts";
import { askTrust, untrustedWarning } from "../commands/trust.ts";
import type { View } from "./view.ts";

/** Asks a view what stands between the user and a first turn. Each question can be dismissed. */
export async function greet(conversation: Conversation, view: View): Promise<void> {
  const { journal, models } = conversation;
  if (!view.interactive) {
    const untrusted = untrustedWarning(conversation);
    if (untrusted) journal.notice("warning", untrusted);
    return;
  }
  const problem = models.problem();
  if (problem && !journal.state.notices.some(({ text }) => text === problem)) journal.notice("warning", problem);

  const settled = new AbortController();
  const stop = conversation.journal.subscribe(({ type }) => {
    // The user has gone on without answering, here or in another view.
    if (type === "turn/changed") settled.abort();
  });
  const asking = { ask: (question: Parameters<View["ask"]>[0]) => view.ask(question, settled.signal) };
  try {
    if (conversation.state.settings.workspaceMissing && !(await offerWorkspace(conversation, view, settled.signal)))
      return;
    const untrusted = conversation.config.current.project.untrusted.length > 0;
    if (untrusted && (await askTrust(conversation, asking)) === null) return;
    if (conversation.state.settings.model === null) await connectModel(conversation, view);
  } finally {
    stop();
  }
}

/** Returns whether the user answered. */
async function offerWorkspace(conversation: Conversation, view: View, signal: AbortSignal): Promise<boolean> {
  const answer = await view.ask(
    {
      kind: "choice",
      text: `The workspace ${conversation.state.settings.workspace} is gone.\nGo on in the current directory, ${view.cwd}? Sending a prompt says yes.`,
      choices: [
        { value: "yes", key: "y", label: "Yes, work there" },
        { value: "no", key: "n", label: "No, only read; /workspace DIR chooses another" },
      ],
    },
    signal,
  );
  if (answer === "no") view.offersOwnDirectory = false;
  if (answer === "yes" && conversation.state.settings.workspaceMissing) conversation.change({ workspace: view.cwd });
  return answer !== null;
}
