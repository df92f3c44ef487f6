import {
  type KeyboardEvent,
  type ReactNode,
  type RefObject,
  useEffect,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import type { PreviewSource } from "../../../protocol/named-files.ts";
import { focusUnlessTouch, isComposing, isSendKey } from "../parts/keys.ts";
import { useWatched } from "../parts/observable.ts";
import type { Composing } from "./composing.ts";
import { NamedFiles } from "./named-files.tsx";
import { PendingFiles } from "./pending-files.tsx";
import { type Completer, type CompletionMenu, useCompletions } from "./use-completions.ts";

interface Props {
  writing: Composing;
  field: RefObject<HTMLTextAreaElement | null>;
  rows: number;
  placeholder: string;
  completer: Completer | null;
  preview: PreviewSource | null;
  onSend(): unknown;
  /** What a key does that the field has no use for. */
  otherAction?(key: string): (() => unknown) | null;
}

/** A prompt's text, with its menu of completions and its files. */
export function MessageField(props: Props): ReactNode {
  const { writing, field, rows, placeholder, completer, preview, onSend, otherAction } = props;
  const text = useWatched(writing, (source) => source.text);
  const typed = useWatched(writing, (source) => source.typedLast);
  const [cursor, setCursor] = useState(0);
  const menu = useCompletions(typed ? text.slice(0, cursor) : "", completer);

  useEffect(() => focusUnlessTouch(field.current), [field]);
  const completedTo = useRef<number | null>(null);
  useLayoutEffect(() => {
    const element = field.current;
    if (!element) return;
    if (completedTo.current !== null) element.setSelectionRange(completedTo.current, completedTo.current);
    completedTo.current = null;
    element.style.height = "";
    if (text !== "") element.style.height = `${element.scrollHeight}px`;
  }, [field, text]);

  const complete = (open: CompletionMenu, at: number): void => {
    const before = open.completed(at);
    completedTo.current = before.length;
    setCursor(before.length);
    writing.type(before + text.slice(cursor));
  };

  const actionOf = (event: KeyboardEvent): (() => unknown) | null => {
    const { key, shiftKey } = event;
    if (isComposing(event)) return null;
    if (isSendKey(event)) return menu?.takesEnter ? () => complete(menu, menu.selected) : onSend;
    if (menu && key === "Tab" && !shiftKey) return () => complete(menu, menu.selected);
    if (menu && (key === "ArrowDown" || key === "ArrowUp")) return () => menu.move(key === "ArrowUp" ? -1 : 1);
    return menu && key === "Escape" ? menu.dismiss : (otherAction?.(key) ?? null);
  };

  return (
    <>
      {menu && <Suggestions menu={menu} onChoose={(at) => complete(menu, at)} />}
      <PendingFiles writing={writing} />
      {preview && <NamedFiles source={preview} text={text} />}
      <textarea
        ref={field}
        rows={rows}
        value={text}
        aria-label="Message"
        placeholder={placeholder}
        enterKeyHint="send"
        aria-autocomplete="list"
        aria-controls={menu ? "suggestions" : undefined}
        aria-activedescendant={menu ? `suggestion-${menu.selected}` : undefined}
        onChange={({ target }) => {
          setCursor(target.selectionEnd);
          writing.type(target.value);
        }}
        onSelect={({ currentTarget }) => setCursor(currentTarget.selectionEnd)}
        onBlur={menu?.dismiss}
        onKeyDown={(event) => {
          const action = actionOf(event);
          if (action) event.preventDefault();
          action?.();
        }}
        onPaste={(event) => {
          const { files, types } = event.clipboardData;
          // Office programs copy a picture of the text beside the text itself.
          if (files.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
          event.preventDefault();
          writing.attach(files);
        }}
      />
    </>
  );
}

function Suggestions({ menu, onChoose }: { menu: CompletionMenu; onChoose(at: number): void }): ReactNode {
  const reveal = (option: HTMLElement | null): void => void option?.scrollIntoView({ block: "nearest" });
  return (
    // The focus stays in the composer.
    <div
      id="suggestions"
      className="suggestions"
      role="listbox"
      aria-label="Completions"
      tabIndex={0}
      onMouseDown={(event) => event.preventDefault()}
    >
      {menu.items.map(({ value, label = value, summary }, at) => (
        <button
          type="button"
          role="option"
          key={value}
          id={`suggestion-${at}`}
          ref={at === menu.selected ? reveal : null}
          tabIndex={-1}
          aria-selected={at === menu.selected}
          onClick={() => onChoose(at)}
        >
          <code>{label}</code> <span>{summary}</span>
        </button>
      ))}
    </div>
  );
}
