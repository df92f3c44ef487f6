import type { Reply } from "../../protocol/state.ts";

const OPENERS = ["<think>", "<thinking>"];

/** Tells a leading `<think>` block from the text after it, however the stream is cut into pieces. */
export class InlineReasoning {
  readonly #emit: (part: keyof Reply, text: string) => void;
  #state: "start" | "inside" | "after" | "text" = "start";
  /** What may yet turn out to be a tag. */
  #held = "";
  #closer = "";

  constructor(emit: (part: keyof Reply, text: string) => void) {
    this.#emit = emit;
  }

  push(piece: string): void {
    let rest = this.#held + piece;
    this.#held = "";
    if (this.#state === "start") {
      rest = rest.replace(/^[\r\n]+/, "");
      const opener = OPENERS.find((tag) => rest.startsWith(tag));
      if (opener) this.#closer = opener.replace("<", "</");
      if (opener) this.#state = "inside";
      else if (!OPENERS.some((tag) => tag.startsWith(rest))) this.#state = "text";
      rest = rest.slice(opener?.length);
    }
    if (this.#state === "inside") {
      const end = rest.indexOf(this.#closer);
      const last = rest.lastIndexOf("<");
      const sure = end >= 0 ? end : last >= 0 && this.#closer.startsWith(rest.slice(last)) ? last : rest.length;
      this.#emit("reasoning", rest.slice(0, sure));
      rest = rest.slice(end >= 0 ? end + this.#closer.length : sure);
      if (end >= 0) this.#state = "after";
    }
    if (this.#state === "after") {
      rest = rest.trimStart();
      if (rest !== "") this.#state = "text";
    }
    if (this.#state === "text") this.#emit("text", rest);
    else this.#held = rest;
  }

  flush(): void {
    this.#emit(this.#state === "inside" ? "reasoning" : "text", this.#held);
    this.#held = "";
  }
}
