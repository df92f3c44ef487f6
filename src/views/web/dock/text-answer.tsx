import { type ReactNode, useLayoutEffect, useRef } from "react";
import { isSendKey } from "../parts/keys.ts";

interface Props {
  label: string;
  kind: "line" | "secret" | "lines";
  initial?: string;
  action: string;
  onInput?(text: string): void;
  onAnswer(text: string | null): void;
}

/** A field that takes the focus, so that a key pasted next does not land in the shared draft. */
export function TextAnswer({ label, kind, initial = "", action, onInput, onAnswer }: Props): ReactNode {
  const field = useRef<HTMLInputElement & HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    field.current?.focus();
    field.current?.setSelectionRange(initial.length, initial.length);
  }, [initial]);

  const read = (): string => {
    const text = field.current?.value ?? "";
    // A text area turns every line end into a line feed.
    const crlf = initial.includes("\r\n") && !/(^|[^\r])\n/.test(initial);
    return crlf ? text.replaceAll("\n", "\r\n") : text;
  };
  const answer = (): void => onAnswer(read());
  const shared = { ref: field, "aria-label": label, defaultValue: initial, spellCheck: false, autoCapitalize: "off" };
  return (
    <form
      className="text-answer"
      onInput={() => onInput?.(read())}
      onSubmit={(event) => {
        event.preventDefault();
        answer();
      }}
    >
      {kind === "lines" ? (
        <textarea
          {...shared}
          rows={Math.max(3, initial.split("\n", 12).length)}
          onKeyDown={(event) => {
            if (!isSendKey(event) || !(event.ctrlKey || event.metaKey)) return;
            event.preventDefault();
            answer();
          }}
        />
      ) : (
        <input {...shared} type={kind === "secret" ? "password" : "text"} autoComplete="off" />
      )}
      <div className="answers">
        <button type="submit" className="button primary">
          {action}
        </button>
        <button type="button" className="button" onClick={() => onAnswer(null)}>
          Cancel
        </button>
        {kind === "lines" && (
          <span className="key-hint">
            <kbd>Ctrl</kbd> <kbd>Enter</kbd>
          </span>
        )}
      </div>
    </form>
  );
}
