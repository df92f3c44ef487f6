import { expect, test } from "vitest";
import { keys } from "../support/pty.ts";
import { promptsIn, shellCall, untilFile } from "../support/world.ts";
import { KINDS, openTalk } from "./open.ts";

test.each(KINDS)("in the %s, Ctrl+S and the queue's s send a prompt in at the next step", async (kind) => {
  const { model, sandbox, terminal } = await openTalk(kind, { args: ["--no-confirm"] });
  model.reply(shellCall(`echo step-$((1)); ${untilFile("go")}`), "Steered.");
  terminal.enter("first");
  await terminal.waitFor("step-1");
  terminal.enter("by the queue");
  await terminal.waitFor("queued: by the queue");
  terminal.type(keys.up);
  await terminal.waitFor(/\bd\b.*drop/);
  terminal.type("s");
  await terminal.waitFor(/next step: by the queue/);
  terminal.type(`by the key${keys.ctrl("s")}`);
  await terminal.waitFor(/next step: by the key/);
  sandbox.write("go", "");
  await terminal.waitFor("Steered.");

  expect(promptsIn(sandbox.log("talk"))).toEqual(["first", "by the queue", "by the key"]);
  expect(model.requests).toHaveLength(2);
});
