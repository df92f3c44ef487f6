import {
  type KeyboardEvent,
  type ReactNode,
  type RefObject,
  useEffect,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { useConversation, useDialogue } from "../chat/context.ts";
import { ActionButton } from "../parts/action-button.tsx";
import { IconButton } from "../parts/icon.tsx";
import { focusUnlessTouch, isComposing, isSendKey } from "../parts/keys.ts";
import { useWatched } from "../parts/observable.ts";
import { AttachButton, PendingFiles } from "./pending-files.tsx";
import { SettingsBar } from "./settings-bar.tsx";
import { type CompletionMenu, useCompletions } from "./use-completions.ts";
import type { Writing } from "./writing.ts";

interface Props {
  writing: Writing;
  field: RefObject<HTMLTextAreaElement | null>;
  /** The up arrow was pressed with nothing typed. */
  onLeaveUp(): void;
  onShowContext(): void;
}

export function Composer({ writing, field, onLeaveUp, onShowContext }: Props): ReactNode {
  const dialogue = useDialogue();
  const text = useWatched(writing, (source) => source.text);
  const typed = useWatched(writing, (source) => source.typedLast);
  const hasFiles = useWatched(writing, ({ files }) => files.length > 0);
  const turn = useConversation((state) => state.turn?.id);
  const busy = turn !== undefined;
  const [cursor, setCursor] = useState(0);
  const menu = useCompletions(typed ? text.slice(0, cursor) : "");
  const interrupt = async (): Promise<void> => {
    const { link } = dialogue.connection;
    const isStopping = link?.pending.some(({ method }) => method === "turn/interrupt");
    if (turn && !isStopping) await dialogue.request("turn/interrupt", { turn });
  };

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
    if (isSendKey(event)) return menu?.takesEnter ? () => complete(menu, menu.selected) : () => writing.send();
    if (menu && key === "Tab" && !shiftKey) return () => complete(menu, menu.selected);
    if (menu && (key === "ArrowDown" || key === "ArrowUp")) return () => menu.move(key === "ArrowUp" ? -1 : 1);
    if (key === "Escape") return menu ? menu.dismiss : busy ? interrupt : null;
    return key === "ArrowUp" && text === "" ? onLeaveUp : null;
  };

  return (
    <div className="composer">
      {menu && <Suggestions menu={menu} onChoose={(at) => complete(menu, at)} />}
      <PendingFiles writing={writing} />
      <textarea
        ref={field}
        rows={1}
        value={text}
        aria-label="Message"
        placeholder={busy ? "Queue a message" : "Message, or / for commands"}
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
      <div className="composer-bar">
        <AttachButton writing={writing} />
        <SettingsBar onShowContext={onShowContext} />
        {busy && <ActionButton key={turn} className="round" icon="stop" label="Stop" onAct={interrupt} />}
        <IconButton
          className="round primary"
          icon="up"
          label="Send"
          disabled={text.trim() === "" && !hasFiles}
          onClick={() => {
            focusUnlessTouch(field.current);
            void writing.send();
          }}
        />
      </div>
    </div>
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
