import type { Duplex } from "node:stream";

/** Carries bytes both ways, and each side's end to the other. A failure of either cuts both. */
export function join(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.on("error", () => to.destroy()).on("close", () => (from.readableEnded ? to.end() : to.destroy()));
    from.pipe(to);
  }
}
