import { StringDecoder } from "node:string_decoder";
import { endOf } from "../text.ts";

const INTERVAL_MS = 50;
const MOST_AT_ONCE = 4000;

/** Output for the views: valid text, and of a flood only the latest part, a few times a second. */
export class LiveOutput {
  readonly #send: (text: string) => void;
  readonly #decoder = new StringDecoder();
  #waiting = "";
  #skipped = false;
  #timer: NodeJS.Timeout | null = null;

  constructor(send: (text: string) => void) {
    this.#send = send;
  }

  write(bytes: Buffer): void {
    // So many bytes hold more than is sent, even with a cut character at their start.
    const text = this.#waiting + this.#decoder.write(bytes.subarray(-4 * MOST_AT_ONCE));
    this.#skipped ||= text.length > MOST_AT_ONCE;
    this.#waiting = endOf(text, MOST_AT_ONCE);
    if (!this.#timer) this.#tick();
  }

  end(): void {
    if (this.#timer) clearTimeout(this.#timer);
    this.#flush();
  }

  #tick(): void {
    this.#timer = this.#waiting === "" ? null : setTimeout(() => this.#tick(), INTERVAL_MS);
    this.#flush();
  }

  #flush(): void {
    if (this.#waiting !== "") this.#send(`${this.#skipped ? "\n…\n" : ""}${withoutColours(this.#waiting)}`);
    this.#waiting = "";
    this.#skipped = false;
  }
}

export function withoutColours(text: string): string {
  return text.replace(/\x1b\[[\d;]{0,40}m/g, "");
}
