import type { Conversation } from "../agent/conversation.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { Params } from "../protocol/requests.ts";
import type { Frame } from "../protocol/terminal/frame.ts";
import type { Session } from "../tools/tmux/session.ts";

export async function watchTerminal(
  conversation: Conversation,
  request: Params<"terminal/watch">,
): Promise<Frame | null> {
  const session = sessionOf(conversation, request.terminal);
  if (request.size) await session.resize(request.size);
  return session.watch(request.back, request.shown);
}

/** The keys are kept nowhere. Of several views, the one that typed last sets the size. */
export async function typeInTerminal(conversation: Conversation, request: Params<"terminal/type">): Promise<void> {
  const session = sessionOf(conversation, request.terminal);
  // What the keys do to files is the user's doing.
  await conversation.changes.rest();
  await session.resize(request.size);
  await session.type(request.keys);
}

function sessionOf({ workspace }: Conversation, id: string): Session {
  const session = workspace.toolbox.terminals.all.find((each) => each.id === id);
  if (!session) throw new Refusal("missing", "The terminal has ended.");
  return session;
}
