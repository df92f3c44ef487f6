import { type ReactNode, useCallback, useEffect, useRef, useState } from "react";
import { useConversation, useDialogue, useStanding } from "../chat/context.ts";
import { IconButton } from "../parts/icon.tsx";
import { focusUnlessTouch } from "../parts/keys.ts";
import { useWatched } from "../parts/observable.ts";
import { ApprovalCard } from "./approval-card.tsx";
import { Composer } from "./composer.tsx";
import { PlanCard } from "./plan-card.tsx";
import { QuestionCard } from "./question-card.tsx";
import { Queue } from "./queue.tsx";
import { StatusLine } from "./status-line.tsx";
import { Todos } from "./todos.tsx";
import { useWrittenAnswer } from "./use-written-answer.ts";
import { type Opening, Writing } from "./writing.ts";

/** The foot of a chat: all that waits for the user, and beneath it the composer. */
export function Dock({ opening, onShowContext }: { opening?: Opening; onShowContext(): void }): ReactNode {
  const dialogue = useDialogue();
  const [writing] = useState(() => new Writing(dialogue));
  useEffect(() => writing.begin(opening), [writing, opening]);
  const { kind } = useStanding();
  const waiting = useConversation((state) => state.approvals) ?? [];
  const isLinked = useWatched(dialogue.connection, ({ link }) => link !== null);
  const inWriting = useWrittenAnswer(dialogue.connection.id);
  // A card stays while it is typed in, or the rest of the text would land in the composer and be sent as a prompt.
  const approval = (isLinked && inWriting.written?.approval) || waiting[0];
  const others = waiting.filter(({ id }) => id !== approval?.id).length;
  const question = useWatched(dialogue, ({ questions }) => questions.at(-1));
  const problem = useWatched(dialogue, (source) => source.problem);
  const hasText = useWatched(writing, ({ text }) => text !== "");

  const cards = useRef<HTMLDivElement>(null);
  const field = useRef<HTMLTextAreaElement>(null);
  const toComposer = useCallback(() => focusUnlessTouch(field.current), []);
  const answeredAt = useRef(0);
  const leaveQuestion = useCallback(() => {
    answeredAt.current = Date.now();
    toComposer();
  }, [toComposer]);
  const toCard = (): void => cards.current?.querySelector<HTMLElement>(".card:last-of-type")?.focus();

  return (
    <div className="dock column">
      <StatusLine />
      <Todos />
      <Queue writing={writing} />
      <div className="cards" ref={cards}>
        {approval && (
          <ApprovalCard
            key={approval.id}
            approval={approval}
            gone={others === waiting.length}
            others={others}
            inWriting={inWriting}
            onLeave={toComposer}
          />
        )}
        <PlanCard covered={question !== undefined} onLeave={leaveQuestion} />
        {question && <QuestionCard key={question.id} open={question} onLeave={leaveQuestion} />}
      </div>
      {problem && (
        <div className="failure" role="alert">
          <p>{problem}</p>
          <IconButton icon="close" label="Hide this error" onClick={() => dialogue.report(null)} />
        </div>
      )}
      {(hasText || (kind !== "readOnly" && kind !== "missing")) && (
        <Composer
          writing={writing}
          field={field}
          answeredAt={answeredAt}
          onLeaveUp={toCard}
          onShowContext={onShowContext}
        />
      )}
    </div>
  );
}
