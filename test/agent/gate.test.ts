import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { seenOfQueued } from "../../src/protocol/seen.ts";
import { gate } from "../support/model-server.ts";
import { attach, command, converse, editWith, messageAt, noticesOf } from "../support/view.ts";
import { createWorld, promptsIn, said } from "../support/world.ts";

/** A turn that goes on until `held` opens, with one prompt queued behind it. */
async function withQueued(text) {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  const held = gate();
  model.reply({ text: ["a", held] });
  const ended = converse(view, "first");
  await held.reached;
  await view.submit(text);
  return { model, sandbox, view, held, ended, prompt: seenOfQueued(view.state.queue.prompts[0]) };
}

test("with the workspace deleted, no way of starting a turn starts one", async () => {
  const { model, sandbox, view, held, ended, prompt } = await withQueued("queued");
  rmSync(sandbox.workspace, { recursive: true });
  held.open();
  await ended;
  await expect.poll(() => view.state.queue.held).toBe(true);
  expect(noticesOf(view)).toContain(`${sandbox.workspace} is gone`);

  for (const start of [
    () => view.submit("/queue send"),
    () => view.submit("/queue steer"),
    () => view.request("queue/steer", { prompt, turn: null }),
    () => view.request("queue/resume", { prompts: [prompt] }),
    () => view.submit("/retry"),
    () => view.submit("new"),
    () => view.submit("!ls"),
    () => view.request("turn/start", { id: "t", from: messageAt(view, 2) }),
    () => view.request("message/retype", { id: "t", ...messageAt(view, 1), text: "other", rerun: true }),
  ])
    await expect(start()).rejects.toThrow("is gone");
  expect([said(sandbox.log("c")), model.requests.length, view.state.queue.held]).toEqual([
    ["user: first", "assistant: a"],
    1,
    true,
  ]);
});

test("an edited prompt attaches the files that it names now, and not those that it named", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write("a.txt", "apples");
  sandbox.write("b.txt", "beans");
  const view = await attach(sandbox, "c");
  await converse(view, "read @a.txt");
  await editWith(view, "/edit", (typed) => typed.replace("@a", "@b"));
  expect(promptsIn(sandbox.log("c"))).toEqual(["read @b.txt\n\n````b.txt\nbeans\n````"]);

  sandbox.write("b.txt", "berries");
  await view.request("message/retype", { id: "t", ...messageAt(view, 1), text: "again @b.txt", rerun: true });
  await expect.poll(() => model.requests[1]?.texts.at(-1)).toBe("again @b.txt\n\n````b.txt\nberries\n````");
});

test("a prompt edited into a !command runs it, and asks no model", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await converse(view, "!echo $((1 + 1))");
  await editWith(view, "/edit", "!echo $((20 + 22))");
  await expect
    .poll(() => said(sandbox.log("c")))
    .toEqual(["user: !echo $((20 + 22))", expect.stringContaining("\n42\n")]);
  expect(model.requests).toEqual([]);
});

test("neither a queued nor a sent prompt can be edited into a /command", async () => {
  const { sandbox, view, held, prompt } = await withQueued("queued");
  await expect(view.request("queue/edit", { prompt, text: "/undo" })).rejects.toThrow(
    "cannot be edited into a /command",
  );
  held.open();
  await expect.poll(() => [said(sandbox.log("c")).length, view.state.turn]).toEqual([4, null]);
  await expect(editWith(view, "/edit", "/undo")).rejects.toThrow("cannot be edited into a /command");
  expect(promptsIn(sandbox.log("c"))).toEqual(["first", "queued"]);
});

test("/workspace moves the MCP servers and the shell to the new folder, and a job goes on", async () => {
  const { sandbox } = await createWorld();
  const server = join(import.meta.dirname, "../support/mcp-server.mjs");
  const start = `pwd >> ${sandbox.root}/started; exec ${process.execPath} ${server}`;
  sandbox.write(
    join(sandbox.places.config, "config.toml"),
    `[mcp]\nenabled = true\n[[mcp.servers]]\nname = "s"\ncommand = "sh"\nargs = ["-c", ${JSON.stringify(start)}]\n`,
  );
  const other = join(sandbox.root, "other");
  mkdirSync(other);
  const view = await attach(sandbox, "c");
  await converse(view, "!bg sleep 600");
  expect(await command(view, "/tools")).toContain("mcp__s__");
  await view.submit(`/workspace ${other}`);
  expect(await command(view, "/tools")).toContain("mcp__s__");
  await converse(view, `!pwd; cat ${sandbox.root}/started`);
  expect(sandbox.log("c").at(-1).content).toContain(`\n${other}\n${sandbox.workspace}\n${other}\n`);
  expect(view.state.jobs).toBe(1);
});

test("a workspace that was deleted and made again gets a new shell", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await converse(view, "!true");
  rmSync(sandbox.workspace, { recursive: true });
  sandbox.write("fresh.txt", "");
  await converse(view, "!ls");
  expect(sandbox.log("c").at(-1).content).toContain("fresh.txt");
});
