import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Completion } from "../../../protocol/outcome.ts";
import { exact } from "../../../protocol/visible.ts";
import type { OpenQuestion, PickList } from "../chat/dialogue.ts";
import { ChangeList } from "../panels/changes.tsx";
import { IconButton } from "../parts/icon.tsx";
import { focusUnlessTouch, isSendKey } from "../parts/keys.ts";
import { Answer, Card, KeyHint } from "./card.tsx";
import { TextAnswer } from "./text-answer.tsx";

/** With more items than this, a field narrows them. */
const MOST_UNFILTERED = 5;

export function QuestionCard({ open, onLeave }: { open: OpenQuestion; onLeave(): void }): ReactNode {
  const { question, withdrawn, answer } = open;
  const written = question.kind === "text" || question.kind === "edit";
  return (
    <Card label="Question" onEscape={() => answer(null)} onLeave={onLeave}>
      <div className="card-head">
        <p>{exact(question.text)}</p>
        {!written && <IconButton icon="close" label="Dismiss" onClick={() => answer(null)} />}
      </div>
      {question.kind === "edit" && question.problem && (
        <p role="alert" className="problem">
          {question.problem}
        </p>
      )}
      {withdrawn && (
        <p role="alert" className="problem">
          This question no longer waits, so what you type here goes nowhere.
        </p>
      )}
      {question.kind === "pick" && <Picker list={question} onPick={answer} />}
      {question.kind === "choice" && question.changes && (
        <div className="card-changes">
          <ChangeList changes={question.changes} />
        </div>
      )}
      {question.kind === "choice" && (
        <div className="answers">
          {question.choices.map(({ value, label, key }) => (
            <Answer key={value} shortcut={key} onChoose={() => answer(value)}>
              {exact(label)}
            </Answer>
          ))}
          <KeyHint />
        </div>
      )}
      {written && (
        <TextAnswer
          label={question.text}
          kind={question.kind === "edit" ? "lines" : question.secret ? "secret" : "line"}
          initial={question.initial}
          action={question.kind === "edit" ? "Save" : "OK"}
          onInput={question.kind === "edit" ? question.onInput : undefined}
          onAnswer={answer}
        />
      )}
    </Card>
  );
}

const startOf = (list: HTMLElement | null): HTMLElement | null =>
  list?.querySelector<HTMLElement>("[aria-current]") ?? list?.querySelector("button") ?? null;

/** The picker takes the focus, as the user has just asked for it. */
function Picker({
  list: { items, search, current },
  onPick,
}: {
  list: PickList;
  onPick(value: string): void;
}): ReactNode {
  const [filter, setFilter] = useState("");
  const field = useRef<HTMLInputElement>(null);
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => focusUnlessTouch(field.current ?? startOf(list.current)), []);
  const [further, setFurther] = useState<Completion[]>([]);
  useEffect(() => {
    if (filter !== "") search?.(filter).then(setFurther, () => {});
  }, [search, filter]);

  const known = new Map([...items, ...further].map((item) => [item.value, item]));
  const sought = filter.toLowerCase();
  const shown = [...known.values()].filter(({ value, summary = "" }) =>
    `${value} ${summary}`.toLowerCase().includes(sought),
  );
  return (
    <>
      {items.length > MOST_UNFILTERED && (
        <input
          ref={field}
          className="filter"
          type="search"
          aria-label="Filter the choices"
          placeholder="Filter"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
          onKeyDown={(event) => {
            if (!isSendKey(event) || !shown[0]) return;
            event.preventDefault();
            onPick(shown[0].value);
          }}
        />
      )}
      <div className={items.length > MOST_UNFILTERED ? "answers listed long" : "answers listed"} ref={list}>
        {shown.map(({ value, label = value, summary }) => (
          <Answer key={value} current={value === current} onChoose={() => onPick(value)}>
            {label} <span className="muted">{summary}</span>
          </Answer>
        ))}
      </div>
    </>
  );
}
