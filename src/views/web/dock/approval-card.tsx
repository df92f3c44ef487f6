import { type ReactNode, useState } from "react";
import { counted } from "../../../protocol/amounts.ts";
import type { ApprovalAnswer } from "../../../protocol/requests.ts";
import type { Approval } from "../../../protocol/state.ts";
import { visible } from "../../../protocol/visible.ts";
import { useDialogue } from "../chat/context.ts";
import { Diff } from "../text/diff.tsx";
import { PlainText } from "../text/plain-text.tsx";
import { Answer, Card, KeyHint } from "./card.tsx";
import { TextAnswer } from "./text-answer.tsx";

interface Props {
  approval: Approval;
  /** How many more wait behind this one. */
  others: number;
  onLeave(): void;
}

export function ApprovalCard({ approval, others, onLeave }: Props): ReactNode {
  const dialogue = useDialogue();
  const [writing, setWriting] = useState<"edit" | "reason" | null>(null);
  const { id, call, summary, preview, grant } = approval;
  const [sending, setSending] = useState(false);
  const answer = async (given: ApprovalAnswer): Promise<void> => {
    if (sending) return;
    setSending(true);
    const taken = await dialogue.request("approval/answer", { id, answer: given });
    setSending(false);
    // While the call waits, a refused text stays in its field.
    const typed = given.kind === "edit" ? given.text : given.kind === "no" && given.reason;
    const waits = dialogue.connection.state?.approvals.some((other) => other.id === id);
    if (typed && !taken && !waits) dialogue.giveBack(typed);
  };
  const back = (): void => {
    setWriting(null);
    onLeave();
  };
  const isCommand = preview.kind === "command";
  const lines = preview.text.trimEnd().split("\n").length;

  return (
    <Card label="Approval" className="approval" busy={sending} onEscape={back} onLeave={onLeave}>
      <h2>
        {isCommand ? "Run this command?" : `Allow ${visible(call.tool)}?`}{" "}
        {isCommand ? (
          lines > 1 && <span className="muted">{counted(lines, "line")}</span>
        ) : (
          <code>{visible(summary)}</code>
        )}
        {others > 0 && <span className="muted"> {others} more after this</span>}
      </h2>
      {writing !== "edit" && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <div className="preview" tabIndex={0}>
          {preview.kind === "diff" ? (
            <Diff diff={preview.text} />
          ) : (
            <pre className="output">
              <PlainText text={visible(preview.text)} />
            </pre>
          )}
        </div>
      )}
      {writing === "edit" && (
        <TextAnswer
          label="What to run in its place"
          kind="lines"
          initial={approval.editable}
          action="Approve as edited"
          onAnswer={(text) => (text === null ? back() : answer({ kind: "edit", text }))}
        />
      )}
      {writing === "reason" && (
        <TextAnswer
          label="The reason, which the model is told"
          kind="line"
          action="Decline"
          onAnswer={(reason) => (reason === null ? back() : answer({ kind: "no", reason }))}
        />
      )}
      {writing === null && (
        <div className="answers">
          <Answer shortcut="y" primary onChoose={() => answer({ kind: "yes" })}>
            Approve
          </Answer>
          <Answer shortcut="n" onChoose={() => answer({ kind: "no" })}>
            Decline
          </Answer>
          <Answer shortcut="r" onChoose={() => setWriting("reason")}>
            Say why not
          </Answer>
          <Answer shortcut="e" onChoose={() => setWriting("edit")}>
            Edit
          </Answer>
          {grant && (
            <Answer shortcut="a" onChoose={() => answer({ kind: "always" })}>
              <span>
                Always allow <code>{visible(grant.prefix ?? grant.tool)}</code>
              </span>
            </Answer>
          )}
          <KeyHint />
        </div>
      )}
    </Card>
  );
}
