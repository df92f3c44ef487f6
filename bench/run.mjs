// `npm run bench [-- pattern]` runs the measurements whose names match, and prints their figures as a Markdown table.
// Vitest runs them, so that they use the tests' sandbox, pty, browser and scripted model.
import { cpus, loadavg } from "node:os";
import { startVitest } from "vitest/node";

const load = loadavg()[0].toFixed(1);
const figures = [];
const reporter = {
  onTestCaseResult(measurement) {
    const { state, errors = [] } = measurement.result();
    if (state !== "skipped") console.error(`${state === "passed" ? "measured" : "FAILED"}: ${measurement.name}`);
    for (const { stack, message } of errors) console.error(stack ?? message);
    figures.push(...(measurement.meta().figures ?? []));
  },
  onUserConsoleLog: ({ content }) => console.error(content),
  onTestRunEnd(modules, unhandled) {
    for (const { stack } of [...unhandled, ...modules.flatMap((module) => module.errors())]) console.error(stack);
  },
};

await startVitest("test", [], {
  config: false,
  watch: false,
  include: ["bench/all.ts"],
  setupFiles: ["test/support/setup.ts"],
  testNamePattern: process.argv.slice(2).join("|") || undefined,
  testTimeout: 600_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 30_000, interval: 20 } },
  reporters: [reporter],
});

if (figures.length === 0) {
  console.error("Nothing was measured. The pattern must match part of a row's name, such as: resume");
  process.exit(1);
}
console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}, load ${load} at the start.\n`);
const rows = [
  ["What", "Measured", "Target", "Met"],
  ["---", "---", "---", "---"],
  ...figures.map(({ what, measured, target, met }) => [what, measured, target, met ? "yes" : "**no**"]),
];
for (const cells of rows) console.log(`| ${cells.join(" | ")} |`);
