import { createContext, useContext } from "react";
import type { ConversationState } from "../../../protocol/state.ts";
import type { Standing } from "../connection/connection.ts";
import { useWatched } from "../parts/observable.ts";
import type { Dialogue } from "./dialogue.ts";

export const DialogueContext = createContext<Dialogue | null>(null);

export function useDialogue(): Dialogue {
  const dialogue = useContext(DialogueContext);
  if (!dialogue) throw new Error("This component belongs inside a chat.");
  return dialogue;
}

/** One part of the conversation's state; `undefined` until there is any. */
export function useConversation<T>(select: (state: ConversationState) => T): T | undefined {
  return useWatched(useDialogue().connection, ({ state }) => (state ? select(state) : undefined));
}

export function useStanding(): Standing {
  return useWatched(useDialogue().connection, ({ standing }) => standing);
}

/** Whether messages can be edited, retried or forked now. */
export function useIdle(): boolean {
  return useWatched(useDialogue().connection, ({ link }) => link !== null && link.state.turn === null);
}
