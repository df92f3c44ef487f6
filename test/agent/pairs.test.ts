import { expect, test } from "vitest";
import { attach, converse, editWith, messageAt, nextApproval, noticesOf } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";

const CALLS = ["a", "b"].map((id) => ({ id, name: "shell", input: { command: "pwd" } }));
const WHOLE = "user assistant a b assistant";
const shapeOf = (log) => log.flatMap(({ hide, role, call_id }) => (hide ? [] : (call_id ?? role))).join(" ");

/** The log is: 0 the system prompt, 1 a prompt, 2 a reply with two calls, 3 and 4 their results, 5 the answer. */
async function afterCalls() {
  const { model, sandbox } = await createWorld();
  model.reply({ text: "Looking.", calls: CALLS }, "Done.");
  const view = await attach(sandbox, "c");
  await converse(view, "go");
  return { model, sandbox, view, shape: (id = "c") => shapeOf(sandbox.log(id)) };
}

test("/undo of a result takes its reply along, and says how many messages went", async () => {
  const { view, shape } = await afterCalls();
  await view.submit("/undo");
  expect(shape()).toBe("user assistant a b");
  await view.submit("/undo");
  expect([shape(), noticesOf(view)]).toEqual(["user", expect.stringContaining("Removed the last 3 messages")]);
});

test("/undo of the output of the user's own command leaves the reply before it", async () => {
  const { view, shape } = await afterCalls();
  await converse(view, "!pwd");
  await view.submit("/undo");
  expect(shape()).toBe(`${WHOLE} user`);
});

test.each([2, 3, 4])("a fork, a cut and a delete at message %i keep the calls with their results", async (index) => {
  const { view, shape } = await afterCalls();
  const { message, seen } = messageAt(view, index);
  const { conversation } = await view.request("conversation/fork", { after: message, seen });
  expect(shape(conversation)).toBe("user assistant a b");
  await view.request("message/edit", { message, seen, truncate: true });
  expect(shape()).toBe("user assistant a b");
  await view.request("message/delete", messageAt(view, index));
  expect(shape()).toBe("user");
});

test("a fork at a reply whose call still waits ends before that reply", async () => {
  const { model, view, shape } = await afterCalls();
  model.reply(shellCall("touch x"));
  await view.submit("more");
  await nextApproval(view);
  const { message, seen } = messageAt(view, 7);
  expect(shape((await view.request("conversation/fork", { after: message, seen })).conversation)).toBe(`${WHOLE} user`);
});

test("a reply's words can be edited, but not so that a call is lost", async () => {
  const { sandbox, view, shape } = await afterCalls();
  await expect(editWith(view, "/edit 2", "Looking.")).rejects.toThrow("adds or removes a tool call");
  await editWith(view, "/edit 2", (text) => text.replace("Looking.", "Peeking."));
  expect([shape(), sandbox.log("c")[2].content]).toEqual([WHOLE, expect.stringMatching(/^Peeking.\n@shell\(a\)/)]);
});
