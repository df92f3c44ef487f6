import type { Exchange } from "../context.ts";
import type { ApiEvent } from "./narrator.ts";

const PING_EVERY_MS = 15_000;
/** A client that is this far behind is cut off. The conversation is on disk, and it can connect again. */
const MOST_BYTES_BEHIND = 32 * 1024 * 1024;

export const frameOf = (event: ApiEvent): string => `data: ${JSON.stringify(event)}\n\n`;
const PING = frameOf({ type: "ping" });

/** One client's server-sent events. As in gptme, a ping ends each batch. */
export class EventStream {
  readonly response: Response;
  /** Resolves when the client has gone. */
  readonly closed: Promise<void>;
  readonly #cut: () => void;
  #queue: ReadableStreamDefaultController<Uint8Array> | null = null;
  #batch = "";

  constructor(c: Exchange) {
    const { outgoing } = c.env;
    const body = new ReadableStream<Uint8Array>(
      {
        start: (queue) => {
          this.#queue = queue;
        },
        cancel: () => {
          this.#queue = null;
        },
      },
      new ByteLengthQueuingStrategy({ highWaterMark: MOST_BYTES_BEHIND }),
    );
    this.response = c.body(body, 200, {
      "Content-Type": "text/event-stream; charset=utf-8",
      "Cache-Control": "no-cache",
      "X-Accel-Buffering": "no",
      "Transfer-Encoding": "chunked",
    });
    this.#cut = () => outgoing.destroy();
    const pings = setInterval(() => this.#flush(), PING_EVERY_MS);
    this.closed = new Promise<void>((resolve) => {
      if (outgoing.closed) resolve();
      else outgoing.once("close", resolve);
    }).then(() => clearInterval(pings));
  }

  send(frames: string): void {
    if (this.#batch === "") setImmediate(() => this.#flush());
    this.#batch += frames;
  }

  end(): void {
    this.#flush();
    this.#queue?.close();
    this.#queue = null;
  }

  #flush(): void {
    if ((this.#queue?.desiredSize ?? 0) < 0) this.#cut();
    else this.#queue?.enqueue(Buffer.from(this.#batch + PING));
    this.#batch = "";
  }
}
