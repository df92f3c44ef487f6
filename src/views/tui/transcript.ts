import { StreamingSplitter } from "../../protocol/calls/streaming.ts";
import { type ConversationState, type History, messageCount } from "../../protocol/state.ts";
import { historyRows, looseCallRows, replyRows, unmarkedText } from "../../protocol/transcript.ts";
import { cutLines, isParted, itemLines, thinkingLine } from "../terminal/draw/item.ts";
import { MarkdownStream } from "../terminal/draw/markdown.ts";
import { runningLines } from "../terminal/draw/tool.ts";
import { type Aside, type Item, inOrder } from "../terminal/feed.ts";
import { type Line, wrap } from "../terminal/text/line.ts";

/** An item's lines, in parts, so that a growing reply is not copied for each frame. */
export type Block = readonly (readonly Line[])[];

interface Drawn {
  source: unknown;
  open: boolean;
  lines: Line[];
  stream?: MarkdownStream;
}

const KEPT_DRAWINGS = 500;
const LATEST_OUTPUT = { closed: 5, open: 30 };

export const copyText = (item: Item | undefined): string | null =>
  item?.kind === "output" && item.output.kind === "copy" ? item.output.text : null;

/** The items of a conversation in order. One is drawn only when it is looked at, and then kept. */
export class Transcript {
  #allOpen = false;
  readonly #showHidden: boolean;
  readonly #toggled = new Set<string>();
  readonly #drawn = new Map<string, Drawn>();
  readonly #splitter = new StreamingSplitter();
  #state!: ConversationState;
  #asides: readonly Aside[] = [];
  #size = { width: 0, columns: 0 };
  #clearedBefore = 0;
  #settled: Item[] = [];
  #live: Item[] = [];
  #stale = true;

  constructor(showHidden: boolean) {
    this.#showHidden = showHidden;
  }

  get length(): number {
    return this.#settled.length + this.#live.length;
  }

  /** Whether there are older messages for the host to send. */
  get hasOlder(): boolean {
    return this.#state.history.start > this.#clearedBefore;
  }

  at(position: number): Item | undefined {
    return this.#settled[position] ?? this.#live[position - this.#settled.length];
  }

  findLast(matches: (item: Item) => boolean): number {
    const live = this.#live.findLastIndex(matches);
    return live < 0 ? this.#settled.findLastIndex(matches) : this.#settled.length + live;
  }

  /** A token or a key leaves the history as it was, and so costs nothing here. */
  update(state: ConversationState, asides: readonly Aside[], width: number, columns: number): void {
    const { history, settings, reply, running } = state;
    const count = messageCount(history);
    const last = this.#state;
    const changed = this.#stale || history !== last.history || asides !== this.#asides || settings !== last.settings;
    if (width !== this.#size.width || columns !== this.#size.columns) this.#drawn.clear();
    if (last && history.revision !== last.history.revision) this.#keepCleared(last.history, history);
    if (changed) {
      const rows = historyRows(history, settings, this.#showHidden).filter(({ index }) => index >= this.#clearedBefore);
      this.#settled = inOrder(
        rows,
        asides.filter(({ index }) => index < count && index >= history.start - 1),
      );
    }
    if (changed || reply !== last.reply || running !== last.running) {
      this.#live = inOrder(
        reply ? replyRows(reply, count, settings, this.#splitter) : [],
        asides.filter(({ index }) => index > count),
      );
      this.#live.push(...looseCallRows(state, this.#settled));
    }
    this.#state = state;
    this.#asides = asides;
    this.#size = { width, columns };
    this.#stale = false;
  }

  /** Hides the messages before `count`, or with 0 shows them again. */
  clearBefore(count: number): void {
    this.#clearedBefore = count;
    this.#stale = true;
  }

  /** After a rewrite, new messages may have the indexes of those that were cleared. */
  #keepCleared(before: History, after: History): void {
    const cleared = new Set(before.ids.slice(0, Math.max(0, this.#clearedBefore - before.start)));
    this.#clearedBefore = Math.min(
      this.#clearedBefore,
      after.start + after.ids.findLastIndex((id) => cleared.has(id)) + 1,
    );
  }

  isOpen({ key }: Item): boolean {
    return this.#allOpen !== this.#toggled.has(key);
  }

  toggle({ key }: Item): void {
    if (!this.#toggled.delete(key)) this.#toggled.add(key);
  }

  toggleAll(): void {
    this.#allOpen = !this.#allOpen;
    this.#toggled.clear();
  }

  block(position: number): Block {
    const item = this.at(position);
    if (!item) return [];
    const gap: Line[] = position === 0 || isParted(this.at(position - 1)?.kind ?? null, item.kind) ? [[]] : [];
    const { running, reply } = this.#state;
    const { width } = this.#size;
    const open = this.isOpen(item);
    const isGrowing = reply !== null && item === this.#live.findLast(({ index }) => Number.isInteger(index));
    const call = item.kind === "tool" && !item.result ? running.find(({ id }) => id === item.id) : undefined;
    if (call) {
      return [gap, runningLines(call, width, LATEST_OUTPUT[open ? "open" : "closed"])];
    }
    if (item.kind === "reasoning" && isGrowing && !open) return [gap, [thinkingLine(item.text, width)]];
    if (item.kind !== "assistant") return [gap, this.#lines(item, open)];

    const known = this.#drawn.get(item.key);
    const text = unmarkedText(item);
    const goesOn = known?.stream && (known.source === text || (known.open && known.stream.accepts(text)));
    const stream = (goesOn && known.stream) || new MarkdownStream({ width, soft: false });
    stream.update(text, !isGrowing);
    this.#keep(item.key, { source: text, open: item.message === null, lines: [], stream });
    return [gap, stream.settled, stream.open, cutLines(item.message)];
  }

  #lines(item: Item, open: boolean): Line[] {
    const source = sourceOf(item);
    const known = this.#drawn.get(item.key);
    if (known && !known.stream && known.source === source && known.open === open) return known.lines;
    const { width, columns } = this.#size;
    const look = {
      layout: { width, soft: false },
      detail: open ? "open" : "closed",
      settings: this.#state.settings,
    } as const;
    const drawn = itemLines(item, look);
    const lines = copyText(item) === null ? drawn : drawn.flatMap((line) => wrap(line, columns, "anywhere"));
    this.#keep(item.key, { source, open, lines });
    return lines;
  }

  #keep(key: string, drawn: Drawn): void {
    this.#drawn.delete(key);
    this.#drawn.set(key, drawn);
    if (this.#drawn.size > KEPT_DRAWINGS) this.#drawn.delete(this.#drawn.keys().next().value ?? key);
  }
}

/** What an item's drawing depends on. Rows are made anew when the history changes, but their texts are not. */
function sourceOf(item: Item): unknown {
  if (item.kind === "tool") return item.result?.text ?? item.call;
  return "text" in item ? item.text : item.key;
}
