import { type ReactNode, useState } from "react";
import { PLAN_ANSWERS, PLAN_QUESTIONS } from "../../../protocol/plan.ts";
import { awaitsPlanAnswer, type ConversationState } from "../../../protocol/state.ts";
import { useConversation, useDialogue } from "../chat/context.ts";
import { keep, readKept } from "../connection/kept.ts";
import { useWatched } from "../parts/observable.ts";
import { Answer, Card, KeyHint } from "./card.tsx";
import { TextAnswer } from "./text-answer.tsx";

/** What is being written to send a plan back. `plan` is the id of its message, and `text` what the field opens with. */
interface Wish {
  plan: string;
  text: string;
}

interface Props {
  /** A question has the card's place. */
  covered: boolean;
  onLeave(): void;
}

function waitingPlan(state: ConversationState): string | null {
  const { ids, messages } = state.history;
  return awaitsPlanAnswer(state) ? (ids[messages.findLastIndex(({ hide }) => !hide)] ?? null) : null;
}

/** The choices for the plan that a turn has ended in. The field for sending it back outlasts the plan, and a reload. */
export function PlanCard({ covered, onLeave }: Props): ReactNode {
  const dialogue = useDialogue();
  const plan = useConversation(waitingPlan);
  const keptAs = `segue.wish.${dialogue.connection.id}`;
  const [wish, setWish] = useState(() => readKept<Wish>(keptAs));
  const [sending, setSending] = useState(false);
  const isLinked = useWatched(dialogue.connection, ({ link }) => link !== null);

  const write = (next?: Wish): void => {
    keep(keptAs, next);
    setWish(next);
  };
  const answer = async (argument: string): Promise<boolean> => {
    if (sending) return false;
    setSending(true);
    return dialogue.submit(`/plan ${argument}`).finally(() => setSending(false));
  };

  if (wish && isLinked) {
    const isLate = wish.plan !== plan && !sending;
    const sendBack = async (text: string | null): Promise<void> => {
      if (!text?.trim()) return write();
      if (isLate) dialogue.giveBack(text);
      if (isLate || (await answer(`back ${text}`))) write();
    };
    return (
      <Card key="wish" label="Plan" busy={sending} onEscape={() => write()} onLeave={onLeave}>
        <div className="card-head">
          <p>{PLAN_QUESTIONS.wish}</p>
        </div>
        {isLate && (
          <p role="alert" className="problem">
            That plan no longer waits. OK puts your text in the composer.
          </p>
        )}
        <TextAnswer
          label={PLAN_QUESTIONS.wish}
          kind="line"
          initial={wish.text}
          action="OK"
          onInput={(text) => keep(keptAs, { ...wish, text })}
          onAnswer={sendBack}
        />
      </Card>
    );
  }
  if (!plan || covered) return null;
  return (
    <Card label="Plan" className="plan" busy={sending} onEscape={onLeave} onLeave={onLeave}>
      <h2>{PLAN_QUESTIONS.answer}</h2>
      <div className="answers">
        {PLAN_ANSWERS.map(({ value, pageKey, label }, at) => (
          <Answer
            key={value}
            shortcut={pageKey}
            primary={at === 0}
            onChoose={() => (value === "back" ? write({ plan, text: "" }) : answer(value))}
          >
            {label}
          </Answer>
        ))}
        <KeyHint />
      </div>
    </Card>
  );
}
