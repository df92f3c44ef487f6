import { type ReactNode, useState } from "react";
import { counted } from "../../../protocol/amounts.ts";
import { grantSubject, MODE_TEXTS } from "../../../protocol/permissions.ts";
import type { ApprovalAnswer } from "../../../protocol/requests.ts";
import type { Approval } from "../../../protocol/state.ts";
import { exact } from "../../../protocol/visible.ts";
import { useDialogue } from "../chat/context.ts";
import { Diff } from "../text/diff.tsx";
import { PlainText } from "../text/plain-text.tsx";
import { Answer, Card, KeyHint } from "./card.tsx";
import { Preview } from "./preview.tsx";
import { TextAnswer } from "./text-answer.tsx";
import type { AnswerInWriting, WrittenAnswer } from "./use-written-answer.ts";

const FIELDS = {
  edit: { label: "What to run in its place", kind: "lines", action: "Approve as edited" },
  reason: { label: "The reason, which the model is told", kind: "line", action: "Decline" },
} as const;

interface Props {
  approval: Approval;
  /** The call was answered elsewhere or stopped, while an answer was being written here. */
  gone: boolean;
  /** How many more wait behind this one. */
  others: number;
  inWriting: AnswerInWriting;
  onLeave(): void;
}

export function ApprovalCard({ approval, gone, others, inWriting, onLeave }: Props): ReactNode {
  const dialogue = useDialogue();
  const { id, call, summary, preview, grant, question, ofSandbox, offersSandbox, subagent } = approval;
  const written = inWriting.written?.approval.id === id ? inWriting.written : null;
  const [sending, setSending] = useState(false);
  const answer = async (given: ApprovalAnswer): Promise<void> => {
    if (sending) return;
    setSending(true);
    const taken = await dialogue.request("approval/answer", { id, answer: given });
    setSending(false);
    // A refused text stays in its field.
    if (taken && written) inWriting.set(null);
  };
  const back = (): void => {
    if (written) inWriting.set(null);
    onLeave();
  };
  const isLate = gone && !sending;
  const finish = (text: string | null): void => {
    if (text && isLate) dialogue.giveBack(text);
    if (text === null || isLate) back();
    else void answer(written?.kind === "edit" ? { kind: "edit", text } : { kind: "no", reason: text });
  };
  const write = (kind: WrittenAnswer["kind"], text: string): void => inWriting.set({ approval, kind, text });
  const isCommand = preview.kind === "command";
  const lines = preview.text.trimEnd().split("\n").length;

  return (
    <Card label="Approval" className="approval" busy={sending} onEscape={back} onLeave={onLeave}>
      {subagent && <p className="approval-from">Subagent {exact(subagent)}</p>}
      <h2>
        {exact(question ?? (isCommand ? "Run this command?" : `Allow ${call.tool}?`))}{" "}
        {isCommand || question
          ? isCommand && lines > 1 && <span className="muted">{counted(lines, "line")}</span>
          : (preview.text !== summary || written?.kind === "edit") && <code>{exact(summary)}</code>}
        {others > 0 && <span className="muted"> {others} more after this</span>}
      </h2>
      {written?.kind !== "edit" && (
        <Preview>
          {preview.kind === "diff" ? (
            <Diff diff={preview.text} />
          ) : (
            <pre className="output">
              <PlainText text={exact(preview.text)} />
            </pre>
          )}
        </Preview>
      )}
      {isLate && (
        <p role="status" className="problem">
          This call no longer waits: it was answered elsewhere, or stopped.
        </p>
      )}
      {written ? (
        <TextAnswer
          {...FIELDS[written.kind]}
          {...(isLate && { action: "Move to the composer" })}
          initial={written.text}
          onInput={inWriting.typed}
          onAnswer={finish}
        />
      ) : (
        <div className="answers">
          <Answer shortcut="y" primary onChoose={() => answer({ kind: "yes" })}>
            Approve
          </Answer>
          <Answer shortcut="n" onChoose={() => answer({ kind: "no" })}>
            Decline
          </Answer>
          <Answer shortcut="r" onChoose={() => write("reason", "")}>
            Say why not
          </Answer>
          {!ofSandbox && (
            <Answer shortcut="e" onChoose={() => write("edit", approval.editable)}>
              Edit
            </Answer>
          )}
          {grant && (
            <Answer shortcut="a" onChoose={() => answer({ kind: "always" })}>
              <span>
                Always allow <code>{exact(grantSubject(grant))}</code>
              </span>
            </Answer>
          )}
          {grant && (
            <Answer shortcut="p" onChoose={() => answer({ kind: "always", forProject: true })}>
              Always in this project
            </Answer>
          )}
          {offersSandbox && (
            <div className="offer">
              <Answer shortcut="s" onChoose={() => answer({ kind: "sandbox" })}>
                Use the sandbox from now on
              </Answer>
              <p className="muted">{MODE_TEXTS.sandbox.meaning}</p>
            </div>
          )}
          <KeyHint />
        </div>
      )}
    </Card>
  );
}
