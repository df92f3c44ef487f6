import type { ReactNode } from "react";
import { useConversation, useDialogue } from "../chat/context.ts";
import { useAction } from "../parts/action-button.tsx";
import { Icon } from "../parts/icon.tsx";

const ENDINGS = {
  failed: "The turn failed.",
  interrupted: "The turn was stopped.",
  stepLimit: "The turn reached its step limit.",
  done: "The model has not answered this.",
};

/** Ends a transcript that has no reply to retry. The calls that have run are not run again. */
export function UnfinishedTurn(): ReactNode {
  const dialogue = useDialogue();
  const ending = useConversation(({ ended }) => ended?.kind) ?? "done";
  const [pending, retry] = useAction(() => dialogue.submitOnce("/retry"));
  return (
    <div className="unfinished">
      <span className="cut">{ENDINGS[ending]}</span>
      <button type="button" className="button" aria-busy={pending} onClick={retry}>
        <Icon name="retry" /> Retry
      </button>
    </div>
  );
}
