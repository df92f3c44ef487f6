import type { Prompt } from "../history/prompt.ts";

type Messages = Prompt["messages"];

/** List items that are JSON already, with commas between them. */
class Written {
  readonly bytes: Buffer;

  constructor(items: object[]) {
    this.bytes = Buffer.from(wellFormedJson(items).slice(1, -1));
  }
}

const RUN = 32;
/** By the first message of a run. A message is made for one wire, so it has one form. */
const kept = new WeakMap<object, { run: Messages; written: Written }>();

/** The messages in a wire's form, to stand in a list of the body. Each step sends the earlier ones again. */
export function writtenOnce(messages: Messages, itemsOf: (message: Messages[number]) => object[]): Written[] {
  const all: Written[] = [];
  for (let start = 0; start < messages.length; start += RUN) {
    const run = messages.slice(start, start + RUN);
    const first = run[0] as object;
    const last = kept.get(first);
    const isSame = last?.run.length === run.length && last.run.every((message, at) => message === run[at]);
    const written = isSame ? last.written : new Written(run.flatMap(itemsOf));
    if (!isSame) kept.set(first, { run, written });
    if (written.bytes.length > 0) all.push(written);
  }
  return all;
}

/** A request's body, whose own lists may hold what is written already. */
export function bodyBytes(body: object): Buffer {
  const pieces: Buffer[] = [];
  let text = "";
  const add = (value: unknown): void => {
    if (value instanceof Written) {
      pieces.push(Buffer.from(text), value.bytes);
      text = "";
    } else text += wellFormedJson(value);
  };
  const fields = Object.entries(body).filter(([, value]) => value !== undefined);
  for (const [at, [key, value]] of fields.entries()) {
    text += `${at === 0 ? "{" : ","}${JSON.stringify(key)}:`;
    if (!Array.isArray(value) || !value.some((item) => item instanceof Written)) add(value);
    else {
      for (const [position, item] of value.entries()) {
        text += position === 0 ? "[" : ",";
        add(item);
      }
      text += "]";
    }
  }
  return Buffer.concat([...pieces, Buffer.from(fields.length === 0 ? "{}" : `${text}}`)]);
}

/** Half a surrogate pair, as a cut text may end in, makes a provider refuse the whole request. */
function wellFormedJson(data: unknown): string {
  const json = JSON.stringify(data);
  // Only half a pair is written as such an escape. With a replacer, a long request takes several times as long.
  if (!json.includes("\\ud")) return json;
  return JSON.stringify(data, (_key, value) => (typeof value === "string" ? value.toWellFormed() : value));
}
