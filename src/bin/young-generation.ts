/** The newest V8 that is known to have the flag. One that lacks it would complain on the terminal. */
const NEWEST_V8 = 13;
const GROWTH = { usual: 2, none: 1 };

/**
 * In a busy process V8 doubles the heap for new objects up to 32 MB or more, and does not give it back. This stops
 * that. It is not a flag on the command line, because with one Node cannot use its own compiled code and starts slowly.
 */
export class YoungGeneration {
  #capped = false;

  cap(): void {
    this.#capped = Number.parseInt(process.versions.v8, 10) <= NEWEST_V8;
    if (this.#capped) setGrowth(GROWTH.none);
  }

  /** V8 accepts cached code only under the flags that it was made under. */
  withUsualFlags<Result>(work: () => Result): Result {
    if (!this.#capped) return work();
    setGrowth(GROWTH.usual);
    try {
      return work();
    } finally {
      setGrowth(GROWTH.none);
    }
  }
}

function setGrowth(factor: number): void {
  process.getBuiltinModule("node:v8").setFlagsFromString(`--semi-space-growth-factor=${factor}`);
}
