/** With these two, silence is noticed within four seconds. */
const BEAT_MS = 1500;
const ANSWER_MS = 2500;

export interface PulseParts {
  /** Resolves when the other end answers. */
  probe(): Promise<unknown>;
  /** Whether silence would matter now. While it would not, no timer runs, and the host is left asleep. */
  matters(): boolean;
  /** `quietMs` is how long a probe has gone with nothing heard, or 0 once something is heard again. */
  report(quietMs: number): void;
}

/** Tells a connection that has gone silent from one that has nothing to say. */
export class Pulse {
  readonly #parts: PulseParts;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #phase: "asleep" | "resting" | "probing" | "stopped" = "asleep";
  #quietMs = 0;

  constructor(parts: PulseParts) {
    this.#parts = parts;
  }

  /** Call for all that arrives. An answer may be stuck behind a long message, so anything counts as life. */
  heard(): void {
    if (this.#quietMs > 0) this.#parts.report(0);
    this.#quietMs = 0;
    if (this.#phase === "probing") this.#awaitAnswer();
    else this.wake();
  }

  /** Call when silence may have come to matter. */
  wake(): void {
    if (this.#phase === "asleep" && this.#parts.matters()) this.#rest();
  }

  probeNow(): void {
    if (this.#phase === "probing" || this.#phase === "stopped") return;
    this.#phase = "probing";
    this.#awaitAnswer();
    const answered = (): void => {
      if (this.#phase === "probing") this.#rest();
    };
    this.#parts.probe().then(answered, answered);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#phase = "stopped";
  }

  #rest(): void {
    this.#phase = "resting";
    this.#after(BEAT_MS, () => {
      if (this.#parts.matters()) this.probeNow();
      else this.#phase = "asleep";
    });
  }

  #awaitAnswer(): void {
    this.#after(ANSWER_MS, () => {
      this.#quietMs += ANSWER_MS;
      this.#awaitAnswer();
      this.#parts.report(this.#quietMs);
    });
  }

  #after(ms: number, run: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(run, ms);
  }
}
