import type { Message } from "../../protocol/message.ts";

const BYTES_PER_TOKEN = 4;
const TOKENS_PER_MESSAGE = 4;
const TOKENS_PER_FILE = 1000;

const counted = new WeakMap<Message, number>();

/** An estimate. Counting bytes keeps it fair to text that is not English. */
export function tokensIn(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

export function messageTokens(message: Message): number {
  const known = counted.get(message);
  if (known !== undefined) return known;
  const tokens = tokensIn(message.content) + TOKENS_PER_MESSAGE + TOKENS_PER_FILE * (message.files?.length ?? 0);
  counted.set(message, tokens);
  return tokens;
}

/** Keeps the head and the tail of a text, to about this many tokens. */
export function clip(text: string, tokens: number): string {
  if (text.length <= tokens || tokensIn(text) <= tokens) return text;
  const half = Math.floor((text.length * tokens) / tokensIn(text) / 2);
  const head = text.slice(0, half).replace(/[\ud800-\udbff]$/, "");
  const tail = text.slice(text.length - half).replace(/^[\udc00-\udfff]/, "");
  return `${head}\n[… ${text.length - 2 * half} characters left out to fit the context …]\n${tail}`;
}

export function sum<Item>(items: readonly Item[], amount: (item: Item) => number): number {
  return items.reduce((total, item) => total + amount(item), 0);
}
