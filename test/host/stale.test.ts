import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { seenOfAll, seenOfLog, seenOfQueued } from "../../src/protocol/seen.ts";
import { gate } from "../support/model-server.ts";
import { attach, converse, editMessage, editWith, messageAt, nextApproval } from "../support/view.ts";
import { attachOverWire } from "../support/wire.ts";
import { createWorld, promptsIn, said, shellCall } from "../support/world.ts";

const ONE = ["user: one", "assistant: Echo: one"];
const TWO = ["user: two", "assistant: Echo: two"];

/** A terminal, and a tab on a bad connection that has seen the first turn. */
async function afterOneTurn() {
  const { model, sandbox } = await createWorld();
  const terminal = await attach(sandbox, "c");
  await converse(terminal, "one");
  const tab = await attachOverWire(sandbox, "c");
  return { model, sandbox, terminal, tab, log: () => said(sandbox.log("c")) };
}

/** Begins a turn that goes on until the returned gate opens. */
async function beginTurn({ model, terminal }, text = "slow") {
  const held = gate();
  model.reply({ text: [`${text} `, held, "done"] });
  const ended = converse(terminal, text);
  await held.reached;
  await expect.poll(() => terminal.state.reply?.text).toBe(`${text} `);
  return () => {
    held.open();
    return ended;
  };
}

test.each([
  ["Retry", (tab) => tab.request("turn/start", { id: "t", from: messageAt(tab, 2) })],
  ["Edit", (tab) => tab.request("message/retype", { id: "t", ...messageAt(tab, 1), text: "uno", rerun: true })],
  ["/retry", (tab) => tab.submit("/retry")],
  ["/undo", (tab) => tab.submit("/undo")],
  ["/fork", (tab) => tab.submit("/fork")],
  ["/compact", (tab) => tab.submit("/compact")],
])("%s that arrives after later turns is refused, and they stay", async (_, act) => {
  const { terminal, tab, log, sandbox } = await afterOneTurn();
  tab.wire.freeze();
  const late = act(tab);
  await converse(terminal, "two");
  tab.wire.thaw();
  await expect(late).rejects.toThrow("The conversation has gone on");
  expect([log(), readdirSync(sandbox.places.logs)]).toEqual([[...ONE, ...TWO], ["c"]]);
});

test("a fork from a message is made after later turns, but not after that message was edited", async () => {
  const { terminal, tab, sandbox } = await afterOneTurn();
  const { message: after, seen } = messageAt(tab, 1);
  await converse(terminal, "two");
  const { conversation } = await tab.request("conversation/fork", { after, seen });
  expect(said(sandbox.log(conversation))).toEqual(["user: one"]);
  await editMessage(terminal, 1, "uno");
  await expect(tab.request("conversation/fork", { after, seen })).rejects.toThrow("edited or removed");
});

test("an older log gets ids with no write, and they and the revision are the same in the next host until a rewrite", async () => {
  const { sandbox } = await createWorld();
  const twin = `${JSON.stringify({ role: "user", content: "same" })}\n`;
  const file = join(sandbox.recorded("markdown-tools"), "conversation.jsonl");
  appendFileSync(file, twin + twin);
  const bytes = readFileSync(file);
  const settings = { workspace: sandbox.workspace };
  const look = async (act) => {
    const view = await attach(sandbox, "markdown-tools", { settings });
    await act?.(view);
    const { ids, revision } = view.state.history;
    await view.request("host/stop", { reason: "stop" });
    view.close();
    return { ids, revision };
  };
  const first = await look();
  expect(new Set(first.ids).size).toBe(sandbox.log("markdown-tools").length);
  expect([await look(), readFileSync(file)]).toEqual([first, bytes]);

  const grown = await look((view) => converse(view, "more"));
  expect(grown).toEqual({ ids: [...first.ids, expect.any(String), expect.any(String)], revision: first.revision });
  const edited = await look((view) => editMessage(view, first.ids.length - 1, "other"));
  expect(edited.ids).toEqual(grown.ids);
  expect(edited.revision).not.toBe(first.revision);
  expect(await look()).toEqual(edited);
});

test("a stop or a steer that was meant for one turn leaves the next alone", async () => {
  const world = await afterOneTurn();
  const { tab } = world;
  const endFirst = await beginTurn(world, "first");
  await expect.poll(() => tab.state.turn).not.toBeNull();
  tab.wire.freeze();
  const late = Promise.allSettled([tab.interrupt(), tab.submit("and also", { steer: true })]);
  await endFirst();
  const endSecond = await beginTurn(world, "second");
  tab.wire.thaw();
  expect((await late).map(({ reason }) => reason.message)).toEqual([
    "That turn had ended, and another has begun. This one was not stopped.",
    "That turn had ended, and another has begun. The prompt was not sent.",
  ]);
  expect([await endSecond(), promptsIn(world.sandbox.log("c"))]).toEqual([
    { kind: "done" },
    ["one", "first", "second"],
  ]);
});

test("a move to the terminal is refused when it comes late, or is for an earlier parking", async () => {
  const { terminal, tab } = await afterOneTurn();
  const woken = [];
  terminal.handlers.wake = async (target) => void woken.push(target);
  const parked = async () => {
    await terminal.become("cli", true);
    await expect.poll(() => tab.state.views[0].parking).toBe(terminal.view.parking);
    return seenOfAll(tab.state, Date.now());
  };
  const earlier = await parked();
  await expect(tab.submit("/restart tui", { seen: { ...earlier, at: earlier.at - 40_000 } })).rejects.toThrow(
    /took \d+ s to reach/,
  );
  await terminal.become("cli");
  const now = await parked();
  await expect(tab.submit("/restart tui", { seen: { ...earlier, at: now.at } })).rejects.toThrow(
    "taken the conversation back",
  );
  await tab.submit("/restart cli");
  expect(woken).toEqual(["cli"]);
});

test("a request that is doubled, or whose answer is lost, acts once and gets its first answer", async () => {
  const { tab, sandbox } = await afterOneTurn();
  tab.wire.meddle = (_request, pass) => [pass(), pass()];
  tab.wire.deaf = true;
  const forked = tab.request("conversation/fork", {
    after: tab.state.history.ids[1],
    seen: seenOfLog(tab.state.history),
  });
  await expect.poll(() => readdirSync(sandbox.places.logs).filter((name) => !name.startsWith("tmp"))).toHaveLength(2);
  tab.reconnect();
  await expect.poll(() => tab.status.kind).toBe("reconnecting");
  tab.wire.deaf = false;
  tab.wire.thaw();
  const { conversation } = await forked;
  expect(readdirSync(sandbox.places.logs).sort()).toEqual([conversation, "c"].sort());
});

test("an answer to an approval that a cut swallowed is sent again, and shows as pending until then", async () => {
  const { model, sandbox, terminal, tab } = await afterOneTurn();
  model.reply(shellCall("echo ran >> ran"));
  const ended = converse(terminal, "go");
  const { id } = await nextApproval(tab);
  tab.wire.meddle = () => {};
  const answered = tab.request("approval/answer", { id, answer: { kind: "yes" } });
  expect(tab.pending.map(({ method }) => method)).toEqual(["approval/answer"]);
  tab.wire.thaw();
  tab.reconnect();
  await Promise.all([answered, ended]);
  expect([readFileSync(join(sandbox.workspace, "ran"), "utf8"), tab.pending]).toEqual(["ran\n", []]);
});

test("prompts that are sent while the link is down go out in their order", async () => {
  const { tab, sandbox } = await afterOneTurn();
  tab.wire.down = true;
  tab.reconnect();
  await expect.poll(() => tab.status.kind).toBe("reconnecting");
  const sent = Promise.all(["a", "b", "c"].map((text) => tab.submit(text)));
  tab.wire.down = false;
  await sent;
  await expect.poll(() => promptsIn(sandbox.log("c"))).toEqual(["one", "a", "b", "c"]);
});

test("a question stays open across a cut, and an answer given meanwhile counts", async () => {
  const { tab, sandbox } = await afterOneTurn();
  const asked = [];
  tab.handlers.ask = (_question, signal) => new Promise((answer) => asked.push({ answer, signal }));
  const deleted = tab.submit("/delete");
  await expect.poll(() => asked.length).toBe(1);
  tab.wire.down = true;
  tab.reconnect();
  await expect.poll(() => tab.status.kind).toBe("reconnecting");
  expect(asked[0].signal.aborted).toBe(false);
  asked[0].answer("yes");
  tab.wire.down = false;
  expect(await deleted).toMatchObject({ action: { type: "leave" } });
  expect([asked.length, existsSync(sandbox.folder("c"))]).toEqual([1, false]);
});

test("an open /edit outlasts a killed host", async () => {
  const { tab, sandbox, log } = await afterOneTurn();
  await editWith(tab, "/edit", async () => {
    const { epoch } = tab.state;
    process.kill(sandbox.hostPid("c"), "SIGKILL");
    await expect.poll(() => tab.status.kind === "live" && tab.state.epoch !== epoch).toBe(true);
    return "uno";
  });
  expect(log()).toEqual(["user: uno", "assistant: Echo: one"]);
});

test("/queue drop takes the prompt that had that number when it was typed, and never one edited since", async () => {
  const world = await afterOneTurn();
  const { terminal, tab } = world;
  await beginTurn(world);
  for (const text of ["a", "b", "c"]) await terminal.submit(text);
  await expect.poll(() => tab.state.queue.prompts).toHaveLength(3);
  const [a, , c] = tab.state.queue.prompts.map(seenOfQueued);
  tab.wire.freeze();
  const late = Promise.allSettled([1, 2, 2, 3].map((number) => tab.submit(`/queue drop ${number}`)));
  await terminal.request("queue/drop", { prompt: a });
  await terminal.request("queue/edit", { prompt: c, text: "c, edited" });
  tab.wire.thaw();
  expect((await late).map(({ status }) => status)).toEqual(["rejected", "fulfilled", "rejected", "rejected"]);
  await expect.poll(() => terminal.state.queue.prompts.map(({ text }) => text)).toEqual(["c, edited"]);
});

test("a queued prompt does not run while it is being edited, and those behind it keep their order", async () => {
  const world = await afterOneTurn();
  const { terminal, tab, sandbox } = world;
  const endTurn = await beginTurn(world);
  for (const text of ["a", "b"]) await tab.submit(text);
  await editWith(tab, "/queue edit 1", async () => {
    await endTurn();
    await terminal.submit("c");
    expect([terminal.state.turn, promptsIn(sandbox.log("c"))]).toEqual([null, ["one", "slow"]]);
    return "a, edited";
  });
  await expect.poll(() => promptsIn(sandbox.log("c"))).toEqual(["one", "slow", "a, edited", "b", "c"]);
});

test("a queued prompt whose editor closes without saving waits for the user", async () => {
  const world = await afterOneTurn();
  const { terminal, tab } = world;
  const endTurn = await beginTurn(world);
  await tab.submit("a");
  await tab.submit("/queue edit");
  await endTurn();
  tab.wire.lingers = true;
  tab.close();
  await expect.poll(() => terminal.state.queue.prompts).toEqual([{ id: expect.any(String), text: "a", held: true }]);
});

test("a prompt that is sent again after it was undone does not run again", async () => {
  const { tab, log } = await afterOneTurn();
  await converse(tab, "two", { id: "same" });
  await tab.submit("/undo 2");
  await tab.submit("two", { id: "same" });
  expect([tab.state.turn, log()]).toEqual([null, ONE]);
});
