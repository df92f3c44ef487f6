/** A piece of a reply that can be drawn by itself. `start` is its offset in the text. */
export type Block = { start: number; text: string } & (
  | { kind: "prose" }
  /** All that follows once a reply has had its share of the page's time. It shows as it was written. */
  | { kind: "rest" }
  | { kind: "code"; language: string; open: boolean }
);

/** Past this length a list is split between its items, and loses nothing but a little spacing. */
const LONG_LIST = 2000;

/** A reply's share, in characters. A block counts as no less than `least` and no more than `most`. */
const SHARE = { whole: 200_000, least: 50, most: 15_000 };

const FENCE = /^(?:(`{3,})(?!`)([^`]*)$|(~{3,})(.*))/;
const LIST_ITEM = /^([-*+]|\d{1,9}[.)])\s/;

/** Splits Markdown where the parts parse as they would in the whole. As a reply grows, only its last blocks are read again. */
export class BlockSplitter {
  #text = "";
  #blocks: Block[] = [];

  split(text: string): Block[] {
    // The last block's first line may have been incomplete, and may yet join the block before it.
    const settled = text.slice(0, this.#text.length) === this.#text ? this.#blocks.slice(0, -2) : [];
    const from = settled.length > 0 ? (this.#blocks[settled.length]?.start ?? 0) : 0;
    this.#text = text;
    this.#blocks = settled;
    let spent = settled.reduce((sum, block) => sum + costOf(block), 0);
    for (const block of blocksFrom(text, from)) {
      if (spent >= SHARE.whole) {
        this.#blocks.push({ kind: "rest", start: block.start, text: text.slice(block.start) });
        break;
      }
      this.#blocks.push(block);
      spent += costOf(block);
    }
    return this.#blocks;
  }
}

function costOf({ text }: Block): number {
  return Math.min(Math.max(text.length, SHARE.least), SHARE.most);
}

function* blocksFrom(text: string, from: number): Generator<Block> {
  let start = from;
  let afterBlank = false;
  let inList = false;
  function* proseUpTo(end: number): Generator<Block> {
    if (text.slice(start, end).trim() !== "") yield { kind: "prose", start, text: text.slice(start, end) };
    start = end;
    inList = false;
  }
  /** An indented fence that is open. It belongs to the prose around it, and ends with its list item if it has one. */
  let inner: { marks: string; inItem: boolean } | null = null;

  for (let at = from; at < text.length; ) {
    const [line, next] = lineAt(text, at);
    const indented = /^[ \t]/.test(line);
    const fence = FENCE.exec(line.trim());
    const marks = fence?.[1] ?? fence?.[3];
    if (inner && (!inner.inItem || indented || line.trim() === "")) {
      if (closes(line, inner.marks)) inner = null;
    } else if (marks && !indented) {
      yield* proseUpTo(at);
      const [bodyEnd, end] = closingFence(text, next, marks);
      const language = (fence?.[2] ?? fence?.[4] ?? "").trim();
      yield {
        kind: "code",
        start: at,
        language,
        text: withoutLineEnd(text.slice(next, bodyEnd)),
        open: bodyEnd === end,
      };
      [start, at, inner] = [end, end, null];
      continue;
    } else if (marks) {
      if (inList || /^ {1,3}\S/.test(line)) inner = { marks, inItem: inList && /^(\s\s|\t)/.test(line) };
    } else if (line.trim() !== "" && !indented) {
      const item = LIST_ITEM.test(line);
      if (item && inList ? at - start > LONG_LIST : afterBlank) yield* proseUpTo(at);
      inList ||= item;
      inner = null;
    }
    afterBlank = line.trim() === "";
    at = next;
  }
  yield* proseUpTo(text.length);
}

/** A pattern would try each line of a long block. */
function withoutLineEnd(text: string): string {
  return text.endsWith("\n") ? text.slice(0, text.endsWith("\r\n") ? -2 : -1) : text;
}

/** Where a fence's body ends, and where its closing line does. */
function closingFence(text: string, from: number, marks: string): [number, number] {
  for (let found = text.indexOf(marks, from); found >= 0; ) {
    const at = text.lastIndexOf("\n", found) + 1;
    const [line, next] = lineAt(text, at);
    if (closes(line, marks) && /^ {0,3}\S/.test(line)) return [at, next];
    found = text.indexOf(marks, next);
  }
  return [text.length, text.length];
}

function closes(line: string, marks: string): boolean {
  const bare = line.trim();
  return bare.startsWith(marks) && /^(`+|~+)$/.test(bare);
}

function lineAt(text: string, at: number): [line: string, next: number] {
  const end = text.indexOf("\n", at);
  return end < 0 ? [text.slice(at), text.length] : [text.slice(at, end), end + 1];
}
