import type { LineChannel } from "../protocol/lines.ts";

/** One direction. As on a socket, nothing arrives before a later turn of the event loop, and the end comes last. */
class Stream {
  #texts: string[] = [];
  #ended = false;
  #paused = false;
  #isDue = false;
  #reader: { onText(text: string): void; onClose(): void } | null = null;

  write(text: string): void {
    if (!this.#ended) this.#texts.push(text);
    this.#deliverSoon();
  }

  end(): void {
    this.#ended = true;
    this.#deliverSoon();
  }

  read(onText: (text: string) => void, onClose: () => void): void {
    this.#reader = { onText, onClose };
    this.pause(false);
  }

  pause(paused: boolean): void {
    this.#paused = paused;
    this.#deliverSoon();
  }

  #deliverSoon(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    setImmediate(() => {
      this.#isDue = false;
      const reader = this.#reader;
      if (!reader || this.#paused) return;
      const isLast = this.#ended;
      for (const text of this.#texts.splice(0)) reader.onText(text);
      if (!isLast) return;
      this.#reader = null;
      reader.onClose();
    });
  }
}

/** Joins a script to the host in its own process, which takes less time than connecting to that host's socket. */
export function channelPair(): [LineChannel, LineChannel] {
  const [there, back] = [new Stream(), new Stream()];
  const endOf = (incoming: Stream, outgoing: Stream): LineChannel => ({
    send: (text) => outgoing.write(text),
    close() {
      outgoing.end();
      incoming.end();
    },
    listen: (onText, onClose) => incoming.read(onText, onClose),
    pause: () => incoming.pause(true),
    resume: () => incoming.pause(false),
  });
  return [endOf(back, there), endOf(there, back)];
}
