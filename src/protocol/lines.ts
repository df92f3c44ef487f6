import { limits } from "./limits.ts";
import type { Channel } from "./peer.ts";

/** As much of a Node socket as a line channel needs. */
export interface TextStream {
  readonly writable: boolean;
  setEncoding(encoding: "utf8"): unknown;
  write(text: string): unknown;
  destroySoon(): void;
  destroy(): unknown;
  pause(): unknown;
  resume(): unknown;
  on(event: "data", listener: (text: string) => void): unknown;
  on(event: "close" | "error", listener: () => void): unknown;
}

/** While the channel is paused, the other end sees a view that stalls. */
export interface LineChannel extends Channel {
  pause(): void;
  resume(): void;
}

/** One JSON text a line. Not readline, which also splits at U+2028, and JSON leaves that unescaped. */
export function lineChannel(stream: TextStream): LineChannel {
  let closed = false;
  let ending = false;
  stream.setEncoding("utf8");
  // Every error is followed by a close.
  stream.on("error", () => {});
  stream.on("close", () => {
    closed = true;
  });
  return {
    send(text) {
      if (stream.writable) stream.write(`${text}\n`);
    },
    close() {
      if (!ending) stream.destroySoon();
      ending = true;
    },
    pause: () => stream.pause(),
    resume: () => stream.resume(),
    listen(onText, onClose) {
      if (closed) queueMicrotask(onClose);
      else stream.on("close", onClose);
      let unfinished = "";
      stream.on("data", (chunk) => {
        const lines = chunk.split("\n");
        lines[0] = unfinished + lines[0];
        unfinished = lines.pop() ?? "";
        for (const line of lines) onText(line);
        if (unfinished.length > limits.frame) stream.destroy();
      });
      stream.resume();
    },
  };
}
