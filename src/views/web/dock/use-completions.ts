import { useEffect, useState } from "react";
import { mentionAtEnd } from "../../../protocol/named-files.ts";
import { type Completion, type Completions, isCommand } from "../../../protocol/outcome.ts";

const LONGEST_COMPLETED = 4096;

/** Gives the completions for the text before the cursor. */
export type Completer = (before: string) => Promise<Completions>;

export interface CompletionMenu {
  items: Completion[];
  selected: number;
  move(by: number): void;
  dismiss(): void;
  /** The input up to the cursor, with that item put in. */
  completed(at: number): string;
  /** Enter takes the selected item, and does not send. What is fully typed is always sent. */
  takesEnter: boolean;
}

/** The completions for the text before the cursor, if that is a command or ends in an `@path`. */
export function useCompletions(before: string, completer: Completer | null): CompletionMenu | null {
  const [menu, setMenu] = useState<(Completions & { before: string; chosen: number | null }) | null>(null);
  const command = (before === "/" || isCommand(before)) && !before.includes("\n");
  const wanted = before.length <= LONGEST_COMPLETED && (command || mentionAtEnd(before) !== undefined);

  useEffect(() => {
    if (!wanted) return setMenu(null);
    let current = true;
    completer?.(before).then(
      (completions) => current && setMenu({ ...completions, before, chosen: null }),
      () => {},
    );
    return () => {
      current = false;
    };
  }, [completer, before, wanted]);

  if (!wanted || !menu) return null;
  // Until the answer for the latest key comes, the last one serves, if it is for the same word.
  const { from, chosen } = menu;
  const word = before.slice(from);
  const fresh = menu.before === before;
  const sameWord = before.startsWith(menu.before) && !/\s/.test(word);
  const items = fresh ? menu.items : menu.items.filter(({ value }) => sameWord && value.startsWith(word));
  if (items.length === 0) return null;

  const exact = items.findIndex(({ value }) => value === word);
  const selected = fresh && chosen !== null ? chosen : Math.max(0, exact);
  const unfinished = exact < 0 && (command ? from === 0 : true);
  return {
    items,
    selected,
    move: (by) => setMenu({ from, items, before, chosen: (selected + by + items.length) % items.length }),
    dismiss: () => setMenu(null),
    completed(at) {
      const value = items[at]?.value ?? word;
      return before.slice(0, from) + value + (value.endsWith("/") ? "" : " ");
    },
    takesEnter: unfinished || (fresh && chosen !== null && chosen !== exact),
  };
}
