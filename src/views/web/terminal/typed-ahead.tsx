import type { KeyboardEvent, ReactNode, RefObject } from "react";

/** What a terminal sends for the keys that put nothing in a field. */
const SENT: Record<string, string> = {
  Escape: "\x1b",
  Tab: "\t",
  ArrowUp: "\x1b[A",
  ArrowDown: "\x1b[B",
  ArrowRight: "\x1b[C",
  ArrowLeft: "\x1b[D",
};

interface Props {
  field: RefObject<HTMLTextAreaElement | null>;
  onLeave(): void;
}

/** Gathers the keys until the emulator can take them. It shows none, since they may be a password. */
export function TypedAhead({ field, onLeave }: Props): ReactNode {
  const take = (event: KeyboardEvent<HTMLTextAreaElement>): void => {
    const { key, ctrlKey, altKey, currentTarget } = event;
    const isControl = ctrlKey && !altKey && /^[a-z\]]$/.test(key);
    const sent = isControl ? String.fromCharCode(key.charCodeAt(0) & 0x1f) : SENT[key];
    if (!sent) return;
    event.preventDefault();
    event.stopPropagation();
    if (key === "]") onLeave();
    else currentTarget.value += sent;
  };
  return (
    <textarea
      ref={field}
      className="unseen"
      aria-label="Terminal input"
      autoCapitalize="off"
      autoComplete="off"
      autoCorrect="off"
      spellCheck={false}
      onKeyDown={take}
    />
  );
}
