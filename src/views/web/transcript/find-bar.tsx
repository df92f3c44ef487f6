import { type ReactNode, type RefObject, useEffect, useRef, useState } from "react";
import { useDialogue } from "../chat/context.ts";
import { IconButton } from "../parts/icon.tsx";
import { isComposing } from "../parts/keys.ts";
import { markMatches } from "./matches.ts";

const SETTLE_MS = 150;

interface Props {
  /** Where the matches are marked. */
  within: RefObject<HTMLElement | null>;
  /** The message with this log index is loaded, and is to be shown. */
  onFound(index: number, query: string): void;
  onClose(): void;
}

/** Finds text in the whole log, newest first. The browser's own search sees only the few rows that are mounted. */
export function FindBar({ within, onFound, onClose }: Props): ReactNode {
  const dialogue = useDialogue();
  const field = useRef<HTMLInputElement>(null);
  const [query, setQuery] = useState("");
  const [found, setFound] = useState<{ query: string; indices: number[]; at: number } | null>(null);
  useEffect(() => {
    const opener = document.activeElement;
    field.current?.focus();
    return () => void (opener instanceof HTMLElement && opener.focus());
  }, []);
  useEffect(() => (within.current && query ? markMatches(within.current, query) : undefined), [within, query]);

  useEffect(() => {
    if (query === "") return setFound(null);
    let current = true;
    const timer = setTimeout(() => {
      void dialogue.attempt(async (link) => {
        const indices = await link.request("history/search", { query });
        if (current) setFound({ query, indices: indices.toReversed(), at: 0 });
      });
    }, SETTLE_MS);
    return () => {
      current = false;
      clearTimeout(timer);
    };
  }, [dialogue, query]);

  useEffect(() => {
    const index = found?.indices[found.at];
    if (!found || index === undefined) return;
    let current = true;
    void dialogue.attempt(async (link) => {
      while (current && link.state.history.start > index) await link.loadOlder();
      if (current) onFound(index, found.query);
    });
    return () => {
      current = false;
    };
  }, [dialogue, found, onFound]);

  const count = found?.indices.length ?? 0;
  const step = (by: number): void => setFound(found && { ...found, at: (found.at + by + count) % (count || 1) });
  return (
    <search className="find" onKeyDown={({ key }) => key === "Escape" && onClose()}>
      <input
        ref={field}
        aria-label="Text to find"
        placeholder="Find"
        value={query}
        onChange={({ target }) => setQuery(target.value)}
        onKeyDown={(event) => event.key === "Enter" && !isComposing(event) && step(event.shiftKey ? -1 : 1)}
      />
      <output>{found && (count === 0 ? "None" : `${found.at + 1} of ${count}`)}</output>
      <IconButton icon="up" label="Earlier match" onClick={() => step(1)} />
      <IconButton icon="down" label="Later match" onClick={() => step(-1)} />
      <IconButton icon="close" label="Close the search" onClick={onClose} />
    </search>
  );
}
