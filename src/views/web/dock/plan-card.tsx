import { type ReactNode, useState } from "react";
import { useDialogue } from "../chat/context.ts";
import { Answer, Card, KeyHint } from "./card.tsx";

const ANSWERS = [
  { key: "s", command: "accept sandbox", label: "Yes, in the sandbox" },
  { key: "k", command: "accept ask", label: "Yes, ask first" },
  { key: "u", command: "accept auto", label: "Yes, without asking" },
  { key: "e", command: "edit", label: "Edit" },
  { key: "b", command: "back", label: "Send back" },
];

/** The choices for the plan that a turn has ended in. */
export function PlanCard({ onLeave }: { onLeave(): void }): ReactNode {
  const dialogue = useDialogue();
  const [sending, setSending] = useState(false);
  const answer = async (command: string): Promise<void> => {
    if (sending) return;
    setSending(true);
    await dialogue.submit(`/plan ${command}`);
    setSending(false);
  };
  return (
    <Card label="Plan" className="plan" busy={sending} onEscape={onLeave} onLeave={onLeave}>
      <h2>Carry out this plan?</h2>
      <div className="answers">
        {ANSWERS.map(({ key, command, label }, at) => (
          <Answer key={key} shortcut={key} primary={at === 0} onChoose={() => answer(command)}>
            {label}
          </Answer>
        ))}
        <KeyHint />
      </div>
    </Card>
  );
}
