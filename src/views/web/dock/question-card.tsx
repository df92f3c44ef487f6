import { type ReactNode, useState } from "react";
import type { Question } from "../../../protocol/outcome.ts";
import { visible } from "../../../protocol/visible.ts";
import type { OpenQuestion } from "../chat/dialogue.ts";
import { IconButton } from "../parts/icon.tsx";
import { isSendKey } from "../parts/keys.ts";
import { Answer, Card, KeyHint } from "./card.tsx";
import { TextAnswer } from "./text-answer.tsx";

/** With more choices than this, a field narrows them. */
const MOST_UNFILTERED = 12;

export function QuestionCard({ open, onLeave }: { open: OpenQuestion; onLeave(): void }): ReactNode {
  const { question, answer } = open;
  return (
    <Card label="Question" onEscape={() => answer(null)} onLeave={onLeave}>
      <div className="card-head">
        <p>{visible(question.text)}</p>
        {question.kind === "choice" && <IconButton icon="close" label="Dismiss" onClick={() => answer(null)} />}
      </div>
      {question.kind === "choice" ? (
        <Choices choices={question.choices} answer={answer} />
      ) : (
        <TextAnswer
          label={question.text}
          kind={question.kind === "edit" ? "lines" : question.secret ? "secret" : "line"}
          initial={question.initial}
          action={question.kind === "edit" ? "Save" : "OK"}
          onAnswer={answer}
        />
      )}
    </Card>
  );
}

interface ChoicesProps {
  choices: Extract<Question, { kind: "choice" }>["choices"];
  answer(value: string): void;
}

/** A tab in a label sets off what is said about the choice. */
function Choices({ choices, answer }: ChoicesProps): ReactNode {
  const [filter, setFilter] = useState("");
  const shown = choices.filter(({ label }) => label.toLowerCase().includes(filter.toLowerCase()));
  const listed = choices.length > MOST_UNFILTERED || choices.some(({ label }) => label.includes("\t"));
  return (
    <>
      {choices.length > MOST_UNFILTERED && (
        <input
          className="filter"
          type="search"
          aria-label="Filter the choices"
          placeholder="Filter"
          // biome-ignore lint/a11y/noAutofocus: the user has just asked for this list
          autoFocus
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
          onKeyDown={(event) => {
            if (!isSendKey(event) || !shown[0]) return;
            event.preventDefault();
            answer(shown[0].value);
          }}
        />
      )}
      <div className={listed ? "answers listed" : "answers"}>
        {shown.map(({ value, label, key }) => {
          const [name, about] = visible(label).split("\t", 2);
          return (
            <Answer key={value} shortcut={key} onChoose={() => answer(value)}>
              {name} {about && <span className="muted">{about}</span>}
            </Answer>
          );
        })}
        {!listed && <KeyHint />}
      </div>
    </>
  );
}
