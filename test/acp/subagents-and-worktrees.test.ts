import { expect, test } from "vitest";
import { delegates, has, pause, play } from "../subagents/support.ts";
import { attach, converse } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";
import { createRepository } from "../worktrees/support.ts";
import { openEditor } from "./editor.ts";

const textsOf = ({ content }) => content.map((part) => part.content.text);

test("a subagent's call shows its progress, its approval names it, and its conversation opens", async () => {
  const { model, sandbox } = await createWorld();
  const editor = await openEditor(sandbox);
  const thread = await editor.begin();
  const held = pause("Made", " it.");
  play(model, { go: [delegates("one"), "All done."], one: [shellCall("touch made"), held] });
  const ended = thread.prompt("go");
  const child = `${thread.id}-one`;
  const asked = await editor.nextRequest();
  expect(asked).toMatchObject({ sessionId: thread.id, toolCall: { title: `Subagent ${child}: touch made` } });
  await expect.poll(() => textsOf(thread.calls()[0])).toEqual([`${child} · waits for you · shell touch made`]);

  // Either thread may answer.
  const { sessions } = await editor.agent.request("session/list", { cwd: sandbox.workspace });
  expect(sessions).toMatchObject([{ sessionId: thread.id }, { sessionId: child, title: "Subagent: one" }]);
  const inside = await editor.load(child);
  const own = await editor.nextRequest();
  asked.pick("yes");
  await inside.waitFor("agent: Made");
  expect([has(sandbox, "made"), own.sessionId, own.signal.aborted]).toEqual([true, child, true]);
  held.open();
  expect(await ended).toBe("end_turn");
  expect(thread.calls()).toMatchObject([{ title: "subagent one", status: "completed" }, { status: "completed" }]);
  expect(textsOf(thread.calls()[0])).toEqual([child, "```\nMade it.\n```"]);
});

test("/merge asks with the checkout's diffs, /terminal says where to go, and the thread outlasts its host", async () => {
  const { model, sandbox, main } = await createRepository({ "a.txt": "old\n" });
  await sandbox.run("segue", ["-n", "--worktree", "--name", "side", "!echo new > a.txt"]);
  const editor = await openEditor(sandbox, { abilities: { elicitation: { form: {} } } });
  const { sessions } = await editor.agent.request("session/list", { cwd: main.root });
  const thread = await editor.load(sessions[0].sessionId);
  await thread.waitFor("on the branch side. /merge");
  const merged = thread.prompt("/merge");
  const question = await editor.nextRequest();
  const diff = { type: "diff", path: main.path("a.txt"), oldText: "old\n", newText: "new\n" };
  expect(question.toolCall).toMatchObject({ kind: "edit", content: [diff] });
  expect(main.read("a.txt")).toBe("old\n");
  question.pick("yes");
  expect([await merged, main.read("a.txt")]).toEqual(["end_turn", "new\n"]);
  await expect(thread.prompt("/terminal")).rejects.toThrow('after "segue-tui --name side" in a terminal');

  model.reply(pause());
  const stopped = thread.prompt("talk");
  await thread.waitFor("Half");
  expect((await sandbox.run("segue", ["stop", "side"])).code).toBe(0);
  expect(await stopped).toBe("cancelled");
  await expect.poll(() => sandbox.hostPid("side")).toBeUndefined();
  // The thread follows the next host, whoever starts it.
  await converse(await attach(sandbox, "side"), "later");
  await expect.poll(() => thread.shown().slice(-2)).toEqual(["user: later", "agent: Echo: later"]);
});
