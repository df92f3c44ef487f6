import { spawnSync } from "node:child_process";
import { TestRunner } from "vitest";

const SAMPLES = 15;

/** Adds a row to the table. */
export function report(figure: { what?: string; measured: string; target: string; met: boolean }) {
  const { name, meta } = TestRunner.getCurrentTest();
  meta.figures = [...(meta.figures ?? []), { what: name, ...figure }];
}

export function percentile(values, rank) {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * rank) / 100) - 1];
}

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** The milliseconds that `node -e 0` takes, with no variable such as `NODE_EXTRA_CA_CERTS` to slow it. */
export function bareNode() {
  return timed(() => spawnSync(process.execPath, ["-e", "0"], { stdio: "ignore", env: {} }));
}

export function reportMultiple(ms, unit, target, what) {
  const measured = `${(ms / unit).toFixed(target < 1 ? 2 : 1)}x (${ms.toFixed(0)} ms / ${unit.toFixed(0)} ms)`;
  report({ ...(what && { what }), measured, target: `${target}x`, met: ms / unit <= target });
}

/**
 * Reports the median of `sample`, which gives milliseconds. The unit is sampled in turn with it, so both see the same
 * machine. A first run, which leaves the code cache, is not counted.
 */
export async function measure(target, sample) {
  await sample();
  const units = [];
  const samples = [];
  while (samples.length < SAMPLES) {
    units.push(await bareNode());
    samples.push(await sample());
  }
  reportMultiple(percentile(samples, 50), percentile(units, 50), target);
}
