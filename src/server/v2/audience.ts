import { EventEmitter, once } from "node:events";
import { type EventStream, frameOf } from "./event-stream.ts";
import type { ApiEvent } from "./narrator.ts";
import type { Session } from "./sessions.ts";

const LARGEST_BACKLOG = 4 * 1024 * 1024;

/** Those who hear one conversation's events: open streams, sessions that will listen later, and a step that waits. */
export class Audience {
  readonly #streams = new Set<EventStream>();
  readonly #late = new Set<Session>();
  readonly #signals = new EventEmitter();

  /** Resolves when the stream has closed. */
  async seat(stream: EventStream, session: Session): Promise<void> {
    this.#late.delete(session);
    session.backlog = null;
    session.openStreams++;
    this.#streams.add(stream);
    await stream.closed;
    this.#streams.delete(stream);
    session.openStreams--;
    session.usedAt = Date.now();
  }

  /** gptme's Python client opens its stream after its step has returned, when a short reply is over already. */
  keepFor(session: Session): void {
    session.backlog = "";
    this.#late.add(session);
  }

  tell(event: ApiEvent): void {
    const frame = frameOf(event);
    for (const stream of this.#streams) stream.send(frame);
    for (const session of this.#late) {
      session.backlog =
        session.backlog !== null && session.backlog.length < LARGEST_BACKLOG ? session.backlog + frame : null;
    }
    if (event.type === "generation_progress" || event.type === "tool_executing") this.#signals.emit("output");
  }

  /** The turn that a step began has ended, and all of it has been told. */
  turnOver(): void {
    this.#late.clear();
    this.#signals.emit("over");
  }

  async until(what: "output" | "over", signal: AbortSignal): Promise<void> {
    await once(this.#signals, what, { signal }).catch(() => {});
  }

  dismiss(): void {
    for (const stream of this.#streams) stream.end();
    this.turnOver();
  }
}
