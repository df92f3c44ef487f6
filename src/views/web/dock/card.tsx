import { type KeyboardEvent, type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { isComposing } from "../parts/keys.ts";

interface CardProps {
  label: string;
  className?: string;
  /** An answer is on its way. */
  busy?: boolean;
  onEscape(): void;
  /** The card is going while it holds the focus. */
  onLeave(): void;
  children: ReactNode;
}

/**
 * Something that waits for an answer, above the composer. It never takes the focus from the composer, and its one-key
 * answers work only after the keyboard has brought the focus here. So typing cannot answer it.
 */
export function Card({ label, className = "", busy, onEscape, onLeave, children }: CardProps): ReactNode {
  const card = useRef<HTMLElement>(null);
  const [armed, setArmed] = useState(false);
  useLayoutEffect(() => {
    const element = card.current;
    return () => {
      if (element?.contains(document.activeElement)) onLeave();
    };
  }, [onLeave]);

  const pressed = (event: KeyboardEvent<HTMLElement>): void => {
    const { key, currentTarget, target } = event;
    if (isComposing(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === "Escape") onEscape();
    const stops = [...currentTarget.querySelectorAll<HTMLElement>(".answers button, .filter")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[key];
    const at = stops.indexOf(target as HTMLElement);
    const keyed =
      armed && !event.repeat ? stops.find((stop) => stop.getAttribute("aria-keyshortcuts") === key) : undefined;
    const next = step && (at >= 0 || target === currentTarget) ? stops[at + step] : undefined;
    if (keyed || next) event.preventDefault();
    keyed?.click();
    next?.focus();
  };

  return (
    <section
      ref={card}
      className={`card ${className}${armed ? " armed" : ""}`}
      aria-label={label}
      aria-busy={busy}
      tabIndex={-1}
      onFocus={({ target }) => setArmed(target.matches(":focus-visible:not(input, textarea)"))}
      onBlur={() => setArmed(false)}
      onKeyDown={pressed}
    >
      {children}
    </section>
  );
}

interface AnswerProps {
  shortcut?: string;
  primary?: boolean;
  /** The choice that holds now. */
  current?: boolean;
  onChoose(): void;
  children: ReactNode;
}

export function Answer({ shortcut, primary, current, onChoose, children }: AnswerProps): ReactNode {
  return (
    <button
      type="button"
      className={primary ? "button primary" : "button"}
      aria-keyshortcuts={shortcut}
      aria-current={current || undefined}
      // The second click of a double click could land on the next card.
      onClick={({ detail }) => detail < 2 && onChoose()}
    >
      {children}
      {shortcut && <span className="shortcut" data-key={shortcut} aria-hidden="true" />}
    </button>
  );
}

export function KeyHint(): ReactNode {
  return (
    <span className="key-hint">
      <kbd>↑</kbd> to answer by key
    </span>
  );
}
