import { useMemo, useState } from "react";
import { StreamingSplitter } from "../../../protocol/calls/streaming.ts";
import { messageCount } from "../../../protocol/state.ts";
import { historyRows, isUnfinished, looseCallRows, replyRows, withNotices } from "../../../protocol/transcript.ts";
import { useConversation, useDialogue, useIdle } from "../chat/context.ts";
import { useWatched } from "../parts/observable.ts";
import { closingKeys, type Item, printedItem, withPrinted } from "./items.ts";

export interface Items {
  items: Item[];
  /** The row that is being written. */
  activeKey: string | null;
  closing: Set<string>;
}

/** The transcript's rows. Those of the history keep their identity while a reply streams, so none is drawn again. */
export function useItems(): Items {
  const dialogue = useDialogue();
  const history = useConversation((state) => state.history);
  const settings = useConversation((state) => state.settings);
  const notices = useConversation((state) => state.notices);
  const reply = useConversation((state) => state.reply);
  const running = useConversation((state) => state.running);
  const approvals = useConversation((state) => state.approvals);
  const printed = useWatched(dialogue, (source) => source.printed);
  const cleared = useWatched(dialogue, (source) => source.cleared);

  const [splitter] = useState(() => new StreamingSplitter());
  const rows = useMemo(() => (history && settings ? historyRows(history, settings) : []), [history, settings]);
  const closing = useMemo(() => closingKeys(rows), [rows]);
  const index = history ? messageCount(history) : 0;
  const settled = useMemo(() => {
    const before = printed.filter(({ after }) => after <= index);
    return withPrinted(history && notices ? withNotices(rows, { history, notices }) : rows, before, cleared);
  }, [rows, history, notices, printed, cleared, index]);
  // A reply that was cut has its own Retry.
  const offersRetry =
    useIdle() &&
    isUnfinished(history?.messages ?? []) &&
    !closing.has(rows.at(-1)?.key ?? "") &&
    index > (cleared?.after ?? 0);

  return useMemo(() => {
    if (reply && settings) {
      const growing = replyRows(reply, index, settings, splitter);
      const below = printed.filter(({ after }) => after > index).map(printedItem);
      return { items: [...settled, ...growing, ...below], activeKey: growing.at(-1)?.key ?? null, closing };
    }
    const last: Item[] = history && running && approvals ? looseCallRows({ history, running, approvals }, rows) : [];
    if (offersRetry) last.push({ kind: "unfinished", key: "unfinished", index });
    return { items: last.length > 0 ? [...settled, ...last] : settled, activeKey: null, closing };
  }, [history, settings, reply, running, approvals, rows, settled, closing, printed, index, offersRetry, splitter]);
}
