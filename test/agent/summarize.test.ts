import { expect, test } from "vitest";
import { gate } from "../support/model-server.ts";
import { attach, command, converse, noticesOf } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

test("/summarize prints the model's summary of the shown messages, within the window, and stores nothing", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  expect(await command(view, "/summarize")).toBe("There is nothing to summarise yet.");
  model.reply("THE ANSWER", { reasoning: "Hm.", text: "- One\n- Two" }, "- Again");
  await converse(view, `THE TASK ${"words ".repeat(40_000)}`);
  const before = sandbox.log("c");

  expect(await command(view, "/summarize")).toBe("- One\n- Two");
  const { texts, body } = model.requests[1];
  expect(texts.join()).toMatch(/^(?!.*You are Segue).*THE TASK.*THE ANSWER/s);
  expect([texts.join().length < 135_000, body.tools]).toEqual([true, undefined]);
  const script = await sandbox.run("segue", ["-n", "--name", "c", "/summarize"]);
  expect([script.code, script.stdout]).toEqual([0, "- Again\n"]);
  expect(sandbox.log("c")).toEqual(before);
});

test("/summarize names a failure, and can be interrupted", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await converse(view, "hello");
  const held = gate();
  model.reply({ status: 400 }, { text: ["- Half", held] });
  await expect(view.submit("/summarize")).rejects.toThrow(/No summary was written.*Scripted status 400/s);

  const printed = command(view, "/summarize");
  await held.reached;
  await expect.poll(() => view.state.turn).not.toBeNull();
  await view.interrupt();
  expect([await printed, noticesOf(view)]).toEqual(["", ""]);
  expect(await converse(view, "next")).toEqual({ kind: "done" });
});
