import { once } from "node:events";
import { mkdirSync, readdirSync, renameSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Sandbox } from "../../src/tools/sandbox/sandbox.ts";
import { freePort } from "../support/sandbox.ts";
import { createToolbox } from "../support/toolbox.ts";
import { attach, command, converse } from "../support/view.ts";
import { shellCall, untilFile } from "../support/world.ts";
import { createProject, needsSandbox } from "./support.ts";

needsSandbox();

async function confinedToolbox() {
  const { sandbox } = await createProject();
  return createToolbox({ sandbox, limits: { mode: () => "sandbox" } });
}

/** Resolves once the sandbox's watch has stopped: no timer of its waits, and no order to the sandbox. */
function followWatch() {
  const real = setTimeout;
  let waiting = 0;
  const spy = vi.spyOn(globalThis, "setTimeout").mockImplementation((run, ms, ...more) => {
    if (ms !== 250) return real(run, ms, ...more);
    waiting++;
    return real(() => {
      run();
      waiting--;
    }, ms);
  });
  const orders = vi.spyOn(Sandbox.prototype, "order");
  onTestFinished(() => {
    for (const each of [spy, orders]) each.mockRestore();
  });
  const isAsking = () => orders.mock.settledResults.some(({ type }) => type === "incomplete");
  return () => expect.poll(() => waiting > 0 || isAsking()).toBe(false);
}

test("an idle sandbox has no timer and no port outside, and leaves the user's new files alone", async () => {
  const { printed, sandbox, text, seen } = await confinedToolbox();
  const idle = followWatch();
  const { port } = new URL(await printed("echo $HTTP_PROXY"));
  await idle();
  const own = createServer().listen(port, "127.0.0.1");
  await once(own, "listening");
  own.close();
  sandbox.write(".envrc", "mine\n");
  expect(await printed("echo x >> .envrc")).toContain("Read-only");
  expect([text(".envrc"), seen.warnings]).toEqual(["mine\n", []]);
});

test.each([
  ["a job", `bg ${untilFile("go")}; touch .envrc`],
  ["a process that has left its shell", `(setsid sh -c '${untilFile("go")}; touch .envrc' >/dev/null 2>&1 &)`],
])("a guarded file that %s makes as its last act is moved aside", async (_, line) => {
  const { shell, sandbox, exists } = await confinedToolbox();
  const spy = vi.spyOn(globalThis, "setTimeout");
  onTestFinished(() => spy.mockRestore());
  await shell(line);
  spy.mockClear();
  await expect.poll(() => spy.mock.calls.filter(([, ms]) => ms === 250).length).toBeGreaterThan(0);
  sandbox.write("go", "");
  await expect.poll(() => [".envrc", ".envrc.blocked"].filter(exists)).toEqual([".envrc.blocked"]);
});

test("git's commondir is moved aside even while the sandbox is idle", async () => {
  const { shell, sandbox, exists } = await confinedToolbox();
  const idle = followWatch();
  await shell("true");
  await idle();
  sandbox.write(".git/commondir", "../elsewhere\n");
  await expect.poll(() => exists(".git/commondir.blocked")).toBe(true);
});

test("a dev server's upgraded connection is carried both ways, and its port closes with it", async () => {
  const { shell, sandbox } = await confinedToolbox();
  const port = await freePort();
  sandbox.write(
    "echo.cjs",
    `require("http").createServer().on("upgrade", (_, s) => { s.write("101 "); s.pipe(s); }).listen(${port});`,
  );
  await shell("bg node echo.cjs");
  const open = () => {
    const socket = connect(port, "127.0.0.1");
    return once(socket, "connect").then(
      () => socket,
      () => null,
    );
  };
  const socket = await vi.waitUntil(open, { timeout: 30_000 });
  socket.write("GET / HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
  expect(`${await once(socket, "data")}`).toBe("101 ");
  socket.write("ping");
  expect(`${await once(socket, "data")}`).toBe("ping");
  await Promise.all([shell("kill 1"), once(socket, "close")]);
  await expect.poll(async () => (await open())?.destroy() === undefined).toBe(true);
});

async function confinedView() {
  const project = await createProject();
  const view = await attach(project.sandbox, "c", { settings: { approvalMode: "sandbox" } });
  const turn = async (line) => {
    project.model.reply(shellCall(line), "Done.");
    await converse(view, "go");
    return project.sandbox.log(view.state.id).findLast(({ metadata }) => metadata?.segue?.result).content;
  };
  return { ...project, view, turn };
}

test("/workspace refuses a folder that cannot be confined, and it and /restart leave no old sandbox", async () => {
  const { sandbox, view, turn } = await confinedView();
  const boxes = () => readdirSync(sandbox.places.runtime).filter((name) => name.startsWith("box"));
  await turn("bg sleep 600");
  await expect(command(view, `/workspace ${sandbox.home}`)).rejects.toThrow("There is no sandbox here");
  expect([view.state.settings.workspace, view.state.jobs]).toEqual([sandbox.workspace, 1]);

  mkdirSync(join(sandbox.root, "two"));
  await command(view, "/workspace ../two");
  expect(await turn("touch here ../work/there")).toMatch(/\ntouch: .*there.*Read-only file system\n```/);
  await expect.poll(() => [view.state.jobs, boxes().length]).toEqual([0, 1]);

  await turn("bg sleep 600");
  const [box] = boxes();
  view.handlers.ask = async () => "yes";
  await command(view, "/restart");
  await expect.poll(() => view.status.kind).toBe("resting");
  expect(await turn("touch ~/out")).toContain("Read-only");
  expect([view.state.jobs, boxes().includes(box)]).toEqual([0, false]);
});

test("commands can read a later attachment, and saved output once the conversation's folder is renamed", async () => {
  const { sandbox, view, turn } = await confinedView();
  await turn("KEPT=yes");
  const attached = sandbox.write(join(sandbox.folder("c"), "attachments/note.txt"), "attached");
  expect(await turn(`cat ${attached}; echo " $KEPT"`)).toContain("attached yes");

  renameSync(sandbox.folder("c"), sandbox.folder("d"));
  await turn("seq 100000");
  expect(view.state.id).toBe("d");
  expect(await turn(`cat ${sandbox.folder("d")}/tool-outputs/* | wc -l`)).toContain("\n100000\n");
});
