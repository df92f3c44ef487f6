import { expect, test } from "vitest";
import { delegates, onlyLive, pause, play } from "../test/subagents/support.ts";
import { isAlive } from "../test/support/sandbox.ts";
import { attach, converse } from "../test/support/view.ts";
import { createWorld, shellCall } from "../test/support/world.ts";
import { measure, report, timed } from "./figures.ts";
import { inMB, pssAlone } from "./memory.ts";

const NAMES = ["a", "b", "c", "d"];

test("subagent: from the call to its first request", async () => {
  const { model, sandbox } = await createWorld();
  const link = await attach(sandbox, "p");
  await measure(5, async () => {
    const times = [];
    const step = (reply) => () => times.push(performance.now()) && reply;
    model.reply(step(delegates({ task: "Look." })), step("Seen."), "Done.");
    expect(await converse(link, "go")).toEqual({ kind: "done" });
    await onlyLive(sandbox, "p");
    return times[1] - times[0];
  });
});

test("subagents at work", async () => {
  const { model, sandbox } = await createWorld();
  const held = NAMES.map(() => pause());
  play(model, {
    go: [delegates({ task: "warm" }), "Done.", delegates(...NAMES), "Done."],
    warm: [shellCall("ls"), "Done."],
    ...Object.fromEntries(NAMES.map((name, at) => [name, [shellCall("ls"), held[at]]])),
  });
  const link = await attach(sandbox, "p");
  await converse(link, "go");
  await onlyLive(sandbox, "p");
  const parent = sandbox.hostPid("p");
  const before = pssAlone([parent]);

  const ended = converse(link, "again");
  await Promise.all(held.map(({ reached }) => reached));
  const hosts = NAMES.map((name) => sandbox.hostPid(`p-${name}`));
  const each = (pssAlone([parent, ...hosts]) - before) / NAMES.length;
  report({ what: "subagent: memory (PSS) that each adds", measured: inMB(each), target: "45 MB", met: each <= 45 });

  for (const { open } of held) open();
  await ended;
  const ms = await timed(() => expect.poll(() => hosts.some(isAlive)).toBe(false));
  const measured = `ends ${ms.toFixed(0)} ms after the parent's turn`;
  report({ what: "subagent: a finished one's host", measured, target: "ends", met: !hosts.some(isAlive) });
});
