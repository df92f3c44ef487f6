import { type RefObject, useCallback, useEffect, useMemo, useState } from "react";
import type { VirtualizerHandle } from "virtua";
import { type Item, itemWithMatch } from "./items.ts";

/** Leaves room for the bar, and for a line or two before the match. */
const ROOM_ABOVE = 110;

export interface Seeking {
  /** Goes to `query` in the message with this log index. */
  seek(index: number, query: string): void;
  /** For the row with this key, until it has opened and told where the match is. */
  find?: { key: string; text: string; onPlaced(top: number): void };
}

/** Brings a match into sight in two steps, since only a row that is mounted can say where in it the match is. */
export function useSeek(list: RefObject<VirtualizerHandle | null>, items: Item[], hold: () => void): Seeking {
  const [sought, setSought] = useState<{ index: number; text: string } | null>(null);
  const at = sought ? itemWithMatch(items, sought.index, sought.text) : -1;
  const key = items[at]?.key;
  const find = useMemo(() => {
    if (!sought || key === undefined) return undefined;
    const onPlaced = (top: number): void =>
      void requestAnimationFrame(() => {
        list.current?.scrollToIndex(at, { offset: top - ROOM_ABOVE });
        setSought((latest) => (latest === sought ? null : latest));
      });
    return { key, text: sought.text, onPlaced };
  }, [list, sought, at, key]);
  useEffect(() => {
    if (!find) return;
    // Older pages may have taken long to come, and the list may be following the end again.
    hold();
    list.current?.scrollToIndex(at, { offset: -ROOM_ABOVE });
  }, [list, find, at, hold]);
  const seek = useCallback(
    (index: number, query: string): void => {
      hold();
      setSought({ index, text: query.toLowerCase() });
    },
    [hold],
  );
  return { seek, find };
}
