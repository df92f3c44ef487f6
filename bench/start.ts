import { expect, test } from "vitest";
import { openTerminal } from "../test/support/pty.ts";
import { measure } from "./figures.ts";
import { createScene, LONG, SHORT } from "./scene.ts";

async function timeToExit(sandbox, args, wanted) {
  const start = performance.now();
  const terminal = openTerminal(sandbox, "segue", args);
  const code = await terminal.exited;
  const ms = performance.now() - start;
  expect([code, terminal.text()]).toEqual([0, expect.stringContaining(wanted)]);
  return ms;
}

async function timeToResume(scene, program) {
  const start = performance.now();
  const terminal = await scene.open(program);
  const ms = performance.now() - start;
  await scene.close(terminal);
  return ms;
}

test("`--version`", async () => {
  const { sandbox } = await createScene();
  await measure(1.5, () => timeToExit(sandbox, ["--version"], "segue "));
});

for (const [what, program, length, target] of [
  ["resume with no host: CLI", "segue", SHORT, 5],
  ["resume with no host: TUI", "segue-tui", SHORT, 5],
  ["resume at 10,000 messages: CLI", "segue", LONG, 6],
  ["resume at 10,000 messages: TUI", "segue-tui", LONG, 6],
  ["resume at 100,000 messages: CLI", "segue", 10 * LONG, 7],
  ["resume at 100,000 messages: TUI", "segue-tui", 10 * LONG, 7],
]) {
  test(what, async () => {
    const scene = await createScene(length);
    await measure(target, () => timeToResume(scene, program));
  });
}

for (const provider of ["local", "anthropic", "openai"]) {
  test(`one \`-n\` prompt, start to exit: ${provider}`, async () => {
    const { sandbox } = await createScene();
    await measure(4, () => timeToExit(sandbox, ["-n", "-m", `${provider}/mock`, "hello"], "Echo: hello"));
  });
}
