import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { needsSsh, TEXT, twoMachines } from "../test/machines/support.ts";
import { openTerminal } from "../test/support/pty.ts";
import { measure, timed } from "./figures.ts";
import { compose, createScene, NAME, ready, SHORT, shown } from "./scene.ts";

needsSsh();

const loginTime = ({ env }) => timed(() => expect(spawnSync("ssh", ["box", "true"], { env }).status).toBe(0));

test("machines: `--on` opens a live conversation, beyond `ssh HOST true`", async () => {
  const { here, box } = await twoMachines();
  await (await createScene(SHORT, { sandbox: box })).open("segue");
  await measure(6, async () => {
    const start = performance.now();
    const terminal = openTerminal(here, "segue", ["--on", "box", "--name", NAME]);
    await ready(terminal);
    const ms = performance.now() - start;
    await compose(terminal, "a draft ");
    terminal.hangUp();
    await terminal.exited;
    return ms - (await loginTime(here));
  });
});

test("machines: a move to a clone, with 1,000 messages and 20 changed files, beyond `ssh HOST true`", async () => {
  const { here, box } = await twoMachines();
  const scene = await createScene(1000, { sandbox: here });
  for (let n = 0; n < 200; n++) here.write(`src/${n}.txt`, TEXT.repeat(50));
  here.sh("git init -q; git add .; git commit -qm first");
  box.sh(`git clone -q ${here.workspace} .`);
  let round = 0;
  await measure(30, async () => {
    for (let n = 0; n < 20; n++) here.write(`src/${n}.txt`, `${TEXT.repeat(50)}${++round}\n`);
    // Each terminal logs in anew.
    const terminal = await scene.open("segue");
    await compose(terminal, `/move box:${box.workspace} --yes`);
    const ms = await timed(async () => {
      terminal.enter();
      await shown(terminal, "You are on box now");
    });
    await compose(terminal, "/move here --yes");
    terminal.enter();
    await shown(terminal, "You are on this machine now");
    terminal.hangUp();
    await terminal.exited;
    await here.run("segue", ["stop", NAME]);
    return ms - (await loginTime(here));
  });
});
