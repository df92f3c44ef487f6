import { type ReactNode, useEffect } from "react";
import { visible } from "../../../protocol/visible.ts";
import { useConversation, useDialogue } from "./context.ts";

/** In a subagent, the way back. */
export function ParentLink(): ReactNode {
  const dialogue = useDialogue();
  const parent = useConversation((state) => state.parent);
  useEffect(() => {
    if (!parent) return;
    const goBack = (event: KeyboardEvent): void => {
      if (event.key !== "ArrowUp" || !event.altKey || event.shiftKey || event.ctrlKey || event.metaKey) return;
      if (dialogue.terminal) return;
      event.preventDefault();
      event.stopPropagation();
      dialogue.open(parent);
    };
    addEventListener("keydown", goBack, true);
    return () => removeEventListener("keydown", goBack, true);
  }, [dialogue, parent]);
  if (!parent) return null;
  return (
    <a className="parent-link" title="Back to the parent (Alt+↑)" {...dialogue.linkTo(parent)}>
      ↑ Subagent of {visible(parent)}
    </a>
  );
}
