import { newId } from "../../protocol/id.ts";
import type { Reply } from "../../protocol/state.ts";
import { type Row, unmarkedText } from "../../protocol/transcript.ts";
import type { Thread } from "./thread.ts";

const CHUNKS = { text: "agent_message_chunk", reasoning: "agent_thought_chunk" } as const;

/** An end that may yet turn out to open a call or reasoning: a line that begins like one, or half a tag. */
const UNDECIDED = /\n(?:@\S*|`{1,2}|```[^\n]*)$|<\/?[a-z_-]*$/;
const LONGEST_UNDECIDED = 500;

/** A reply so far, without an end whose meaning is still open. */
export function decided({ text, reasoning }: Reply): Reply {
  const [open = ""] = UNDECIDED.exec(`\n${text}`.slice(-LONGEST_UNDECIDED)) ?? [];
  return { reasoning, text: text.slice(0, Math.max(0, text.length - open.length)) };
}

/** Sends the words of one reply, each once, however often it is given the reply's rows. */
export class ReplyWriter {
  readonly #thread: Thread;
  readonly #id = newId();
  readonly #sent: Reply = { text: "", reasoning: "" };

  constructor(thread: Thread) {
    this.#thread = thread;
  }

  get hasBegun(): boolean {
    return this.#sent.text !== "" || this.#sent.reasoning !== "";
  }

  /** `rows` are all that the reply has so far. Those that are not words go to `onOther`, in their place. */
  write(rows: Row[], onOther?: (row: Row) => void): void {
    const whole: Reply = { text: "", reasoning: "" };
    for (const row of rows) {
      if (row.kind !== "assistant" && row.kind !== "reasoning") {
        onOther?.(row);
        continue;
      }
      const [part, text] = row.kind === "assistant" ? (["text", unmarkedText(row)] as const) : [row.kind, row.text];
      whole[part] += whole[part] && text ? `\n\n${text}` : text;
      this.#grow(part, whole[part]);
    }
  }

  #grow(part: keyof Reply, whole: string): void {
    const sent = this.#sent[part];
    if (sent.startsWith(whole)) return;
    // Some models open no tag, so their reasoning is taken for the reply until the closing one.
    const { text } = this.#sent;
    if (part === "reasoning" && sent === "" && text !== "" && whole.startsWith(text)) {
      this.#grow("text", whole);
      this.#sent.reasoning = whole;
      return;
    }
    this.#sent[part] = whole;
    this.#thread.write(CHUNKS[part], `${this.#id}-${part}`, addition(sent, whole));
  }
}

/** If the text is no longer read as it was, it goes on from the first line that differs. */
function addition(sent: string, whole: string): string {
  if (whole.startsWith(sent)) return whole.slice(sent.length);
  let same = 0;
  while (sent[same] === whole[same]) same++;
  return `\n\n${whole.slice(whole.lastIndexOf("\n", same) + 1)}`;
}
