const MOST_KEPT = 16 * 1024 * 1024;

/** The latest events as they were sent, for a view that needs every one and whose network may lose some. */
export class EventTail {
  readonly #lines = new Map<number, string>();
  #size = 0;

  add(seq: number, line: string): void {
    this.#lines.set(seq, line);
    this.#size += line.length;
    for (const [oldest, { length }] of this.#lines) {
      if (this.#size <= MOST_KEPT) break;
      this.#lines.delete(oldest);
      this.#size -= length;
    }
  }

  /** `null` if some of them are no longer kept. */
  after(seq: number): string[] | null {
    return this.#lines.has(seq + 1) ? [...this.#lines].flatMap(([each, line]) => (each > seq ? [line] : [])) : null;
  }
}
