import { setImmediate as breathe } from "node:timers/promises";

/** Long work, which yields wherever it can pause. */
export type Steps<Result> = Generator<void, Result>;

const SLICE_MS = 10;
const MOST_WAITS = 3;
export const LONG_TEXT = 500_000;

export function atOnce<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

/** For a process that must go on answering others. */
export async function inSlices<Result>(steps: Steps<Result>): Promise<Result> {
  for (let began = performance.now(); ; ) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() - began < SLICE_MS) continue;
    await breathe();
    began = performance.now();
  }
}

/** Between two passes over a text. If that is long, the process first answers others. */
export async function pauseIfLong(text = ""): Promise<void> {
  if (text.length <= LONG_TEXT) return;
  // The first may end before any socket has been read, and a slow one has held another's pass.
  await breathe();
  for (let tries = 0, waited = Infinity; waited > SLICE_MS && tries < MOST_WAITS; tries++) {
    const began = performance.now();
    await breathe();
    waited = performance.now() - began;
  }
}
