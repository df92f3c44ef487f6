import { counted } from "../../protocol/amounts.ts";
import { StreamingSplitter } from "../../protocol/calls/streaming.ts";
import type { Message } from "../../protocol/message.ts";
import { type ConversationState, type History, messageCount } from "../../protocol/state.ts";
import { historyRows, replyRows, unmarkedText } from "../../protocol/transcript.ts";
import { cutLines, isParted, itemLines, type Look, thinkingLine } from "../terminal/draw/item.ts";
import { MarkdownStream } from "../terminal/draw/markdown.ts";
import { type Aside, type Item, inOrder } from "../terminal/feed.ts";
import { type Line, span } from "../terminal/text/line.ts";

const RECENT = { prompts: 3, messages: 30 };

/** How far one part of a message has been printed. */
interface Progress {
  index: number;
  done: boolean;
  text?: MarkdownStream;
}

/** Works out what is new in a conversation, so that each line is printed once. */
export class Printer {
  readonly #showHidden: boolean;
  readonly #progress = new Map<string, Progress>();
  readonly #splitter = new StreamingSplitter();
  #seenAsides = new Set<string>();
  /** All messages before this one have been printed or passed over. */
  #from = 0;
  #last: Item["kind"] | null = null;
  #appended: Line[] = [];
  readonly #again: { why: string; message: Message }[] = [];

  constructor(showHidden: boolean) {
    this.#showHidden = showHidden;
  }

  /** Passes over all but the last few exchanges, and says so. */
  skipToRecent({ history }: ConversationState): void {
    const prompts = history.messages.flatMap(({ role, hide }, at) =>
      role === "user" && !hide ? history.start + at : [],
    );
    const shown = history.messages.flatMap(({ hide }, at) => (hide && !this.#showHidden ? [] : history.start + at));
    const start = Math.max(
      prompts.length > RECENT.prompts ? (prompts.at(-RECENT.prompts) ?? 0) : history.start,
      shown.at(-RECENT.messages) ?? history.start,
    );
    if (start <= this.#from) return;
    this.put("notice", [[span(`… ${counted(start - this.#from, "earlier message")}; /log shows more.`, "dim")]]);
    this.#from = start;
  }

  /** Lines in the scrollback cannot change, so a message that was edited or is asked again is printed anew. */
  rewritten(before: History, after: History, isRetry: boolean): void {
    const change = differenceOf(before, after, this.#from);
    const prompt = isRetry ? after.messages.findLast(({ role }) => role === "user") : undefined;
    this.#again.push(...change.edited.map((message) => ({ why: "Edited:", message })));
    if (prompt) this.#again.push({ why: "Asking again:", message: prompt });
    this.#from = change.firstUnprinted;
    for (const [key, { index }] of this.#progress) if (index >= this.#from) this.#progress.delete(key);
  }

  put(kind: Item["kind"], lines: Line[], goesOn = false): void {
    if (lines.length === 0) return;
    if (!goesOn && isParted(this.#last, kind)) this.#appended.push([]);
    for (const line of lines) this.#appended.push(line);
    this.#last = kind;
  }

  take(): Line[] {
    return this.#appended.splice(0);
  }

  /** Puts what has become final, and returns what has not. `previewed` is the diff that the last approval showed. */
  advance(state: ConversationState, asides: readonly Aside[], look: Look, previewed: string | null): Line[] {
    const { history, reply, settings, turn } = state;
    for (const { why, message } of this.#again.splice(0)) {
      const rows = historyRows({ start: 0, messages: [message] }, settings, this.#showHidden);
      if (rows.length > 0) this.put("notice", [[span(`· ${why}`, "dim")]]);
      for (const row of rows) this.put(row.kind, itemLines(row, look));
    }
    const count = messageCount(history);
    const start = Math.max(this.#from, history.start);
    const rows = historyRows(
      { start, messages: history.messages.slice(start - history.start) },
      settings,
      this.#showHidden,
    );
    const growing = reply ? replyRows(reply, count, settings, this.#splitter) : [];
    const fresh = asides.filter(({ key }) => !this.#seenAsides.has(key));
    if (fresh.length > 0) this.#seenAsides = new Set(asides.map(({ key }) => key));
    const lastSaid = history.start + history.messages.findLastIndex(({ role }) => role !== "system");

    const live: Line[][] = [];
    const ordinals = new Map<string, number>();
    this.#from = count;
    for (const item of inOrder([...rows, ...growing], fresh)) {
      if (!Number.isInteger(item.index)) {
        this.put(item.kind, itemLines(item, look));
        continue;
      }
      const progress = this.#progressOf(item, ordinals);
      const isGrowing = item === growing.at(-1);
      if (progress.done) continue;
      if (item.kind === "assistant") live.push(this.#putText(item, progress, look, isGrowing));
      else if (item.kind === "reasoning" && isGrowing) live.push([[], thinkingLine(item.text, look.layout.width)]);
      else if (item.kind === "tool" && !item.result && turn && item.index >= lastSaid) {
        this.#from = Math.min(this.#from, item.index);
        if (item.index === count) live.push([[], ...itemLines(item, { ...look, detail: "closed" })]);
      } else {
        const wasShown = item.kind === "tool" && item.result?.diff === previewed && look.detail === "brief";
        this.put(item.kind, itemLines(item, wasShown ? { ...look, detail: "closed" } : look));
        progress.done = true;
      }
    }
    for (const [key, { index }] of this.#progress) if (index < this.#from) this.#progress.delete(key);
    return live.flat();
  }

  /** A reply's parts are told apart by their kind, since the log may hold one that did not stream. */
  #progressOf({ index, kind }: Item, ordinals: Map<string, number>): Progress {
    const family = `${index} ${kind}`;
    ordinals.set(family, (ordinals.get(family) ?? 0) + 1);
    const key = `${family} ${ordinals.get(family)}`;
    const progress = this.#progress.get(key) ?? { index, done: false };
    this.#progress.set(key, progress);
    return progress;
  }

  #putText(item: Extract<Item, { kind: "assistant" }>, progress: Progress, look: Look, isGrowing: boolean): Line[] {
    const text = unmarkedText(item);
    if (progress.text && !progress.text.accepts(text) && !progress.text.repeats(text)) {
      this.put("notice", [[span("· That reply was dropped. It begins again:", "dim")]]);
      progress.text = undefined;
    }
    progress.text ??= new MarkdownStream(look.layout);
    const stream = progress.text;
    const goesOn = stream.hasSettled && this.#last === "assistant";
    stream.update(text, !isGrowing);
    this.put("assistant", [...stream.settled.splice(0), ...cutLines(item.message)], goesOn);
    progress.done = item.message !== null;
    return !stream.hasSettled && stream.open.length > 0 ? [[], ...stream.open] : stream.open;
  }
}

/** Of the messages before `printed`: those whose text is another now, and the index in `after` that follows the last. */
function differenceOf(before: History, after: History, printed: number): { edited: Message[]; firstUnprinted: number } {
  const known = new Map(
    before.ids.slice(0, Math.max(0, printed - before.start)).map((id, at) => [id, before.messages[at]?.content]),
  );
  const edited = after.messages.filter(({ content }, at) => (known.get(after.ids[at] ?? "") ?? content) !== content);
  const last = after.ids.findLastIndex((id) => known.has(id));
  // With nothing in common, the log was cut back to before the page that this view had, or has grown far past it.
  const isCutBack = last < 0 && messageCount(after) <= before.start;
  return { edited, firstUnprinted: isCutBack ? messageCount(after) : after.start + last + 1 };
}
