import { useMemo } from "react";
import { messageCount } from "../../../protocol/state.ts";
import { historyRows, looseCallRows, replyRows, withNotices } from "../../../protocol/transcript.ts";
import { useConversation, useDialogue } from "../chat/context.ts";
import { useWatched } from "../parts/observable.ts";
import { closingKeys, type Item, withPrinted } from "./items.ts";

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

  const rows = useMemo(() => (history && settings ? historyRows(history, settings) : []), [history, settings]);
  const closing = useMemo(() => closingKeys(rows), [rows]);
  const settled = useMemo(
    () => withPrinted(history && notices ? withNotices(rows, { history, notices }) : rows, printed, cleared),
    [rows, history, notices, printed, cleared],
  );

  return useMemo(() => {
    const index = history ? messageCount(history) : 0;
    if (reply && settings) {
      const growing = replyRows(reply, index, settings);
      return { items: [...settled, ...growing], activeKey: growing.at(-1)?.key ?? null, closing };
    }
    const loose = history && running && approvals ? looseCallRows({ history, running, approvals }, rows) : [];
    return { items: loose.length > 0 ? [...settled, ...loose] : settled, activeKey: null, closing };
  }, [history, settings, reply, running, approvals, rows, settled, closing]);
}
