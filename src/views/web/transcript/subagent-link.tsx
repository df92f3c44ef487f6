import type { ReactNode } from "react";
import type { SubagentFacts } from "../../../protocol/message.ts";
import type { SubagentProgress } from "../../../protocol/state.ts";
import { subagentWords } from "../../../protocol/subagents.ts";
import { visible } from "../../../protocol/visible.ts";
import { useDialogue } from "../chat/context.ts";

/** Beneath a call's line: the subagent, how it is doing, and the way in. */
export function SubagentLink({ subagent }: { subagent: SubagentFacts & Partial<SubagentProgress> }): ReactNode {
  return (
    <a className={`subagent is-${subagent.state ?? "ended"}`} {...useDialogue().linkTo(subagent.id)}>
      <span className="subagent-name">{visible(subagent.id)}</span>{" "}
      <span className="line-text">{visible(subagentWords(subagent).join(" · "))}</span>
    </a>
  );
}
