import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openConversation } from "../../src/agent/open.ts";
import { seenMessage } from "../../src/agent/stale.ts";
import { pageOf } from "../../src/protocol/state.ts";
import { createSandbox } from "../support/sandbox.ts";
import { attach, noticesOf, siteOf } from "../support/view.ts";
import { contents, linesOf, logFile, user } from "./support.ts";

const TODOS = [{ id: 1, text: "Mend it", state: "pending" }];
const at = (second) => new Date(second * 1000).toISOString().slice(0, -1);
// A list and a shell's result lie before the last page.
const LONG = [
  { role: "system", content: "", metadata: { tool: "todo", segue: { id: "a", result: { todos: TODOS } } } },
  { role: "system", content: "ok", metadata: { tool: "shell" } },
  ...Array.from({ length: 600 }, (_, n) => ({
    ...user(`${n} é ${"x".repeat(1000)}`),
    timestamp: at(n),
  })),
];

async function open(sandbox) {
  const site = siteOf(sandbox, { MODEL: "tour", TOOL_FORMAT: "markdown" });
  const conversation = await openConversation(site, { conversation: "c", source: "terminal", cwd: site.cwd });
  const { journal } = conversation;
  onTestFinished(() => journal.store.close());
  return { conversation, journal };
}

async function written(text = linesOf(...LONG)) {
  const sandbox = await createSandbox();
  const file = sandbox.write(logFile(sandbox), text);
  sandbox.write(join(sandbox.folder("c"), "config.toml"), '[chat]\ntool_format = "markdown"\n');
  return { sandbox, file };
}

const timed = (index, second) => LONG.with(index, { ...LONG[index], timestamp: at(second) });
const withLine = (index, line) => `${linesOf(...LONG.slice(0, index))}${line}\n${linesOf(...LONG.slice(index))}`;
const wholePage = ({ messages, state }) => pageOf(messages, state.history.revision);

test.each([
  ["as written", linesOf(...LONG)],
  ["with CRLF and blank lines", withLine(5, "\n").replaceAll("\n", "\r\n")],
  ["with no last line end", linesOf(...LONG).trimEnd()],
  ["with twin timestamps across the page's start", linesOf(...timed(490, 550))],
])("a long log %s shows its true end before the rest is parsed", async (_, text) => {
  const { journal } = await open((await written(text)).sandbox);
  const shown = journal.snapshot().history;
  expect(journal.store.tail).toBeDefined();
  const events = [];
  journal.subscribe(({ type }) => events.push(type));
  await journal.store.parseRest();
  expect(shown).toEqual(wholePage(journal));
  expect([events, journal.state.todos]).toEqual([["todos/changed"], TODOS]);
});

test.each([
  ["it is short", linesOf(...LONG.slice(0, 300))],
  ["its last line is torn", `${linesOf(...LONG)}{"role":"us`],
  ["all its timestamps are alike", linesOf(...LONG.map((message) => ({ ...message, timestamp: at(1) })))],
])("a log is parsed whole at once when %s", async (_, text) => {
  const { journal } = await open((await written(text)).sandbox);
  expect(journal.store.tail).toBeUndefined();
  expect([journal.state.history, journal.state.todos]).toEqual([wholePage(journal), TODOS]);
});

test.each([
  ["an early line is damaged", withLine(5, "{damaged")],
  ["an early message has the timestamp of a late one", linesOf(...timed(5, 550))],
])("the end is corrected before the next message when %s", async (_, text) => {
  const { sandbox } = await written(text);
  const { journal } = await open(sandbox);
  const events = [];
  journal.subscribe(({ type }) => type.startsWith("history/") && events.push(type));
  journal.append(user("next"));
  expect(events).toEqual(["history/replaced", "history/appended"]);
  const { start, ids } = wholePage(journal);
  expect([journal.state.history.start + 1, journal.state.history.ids.slice(1)]).toEqual([start, ids]);
  expect(contents(sandbox.log("c"))).toEqual([...contents(LONG), "next"]);
});

test("a view of a long log gets its list, and hears of early damage, without asking", async () => {
  const view = await attach((await written(withLine(5, "{damaged"))).sandbox, "c", { env: { MODEL: "tour" } });
  await expect.poll(() => `${noticesOf(view)}`).toContain("damaged at line 6");
  expect([view.state.todos, view.state.history.start]).toEqual([TODOS, LONG.length - 100]);
});

test("a message is not named by an id that the end alone gave wrongly", async () => {
  const { journal } = await open((await written(linesOf(...timed(5, 550)))).sandbox);
  const { revision, ids } = journal.state.history;
  expect(() => seenMessage(journal, at(550), { revision, last: ids.at(-1) })).toThrow("since you asked");
});

test("a script hears of early damage in a long log, and can fork it", async () => {
  const { sandbox } = await written(withLine(5, "{damaged"));
  const { code, stderr } = await sandbox.run("segue", ["-n", "-m", "tour", "--name", "c", "/fork d"]);
  expect([code, stderr]).toEqual([0, expect.stringContaining("damaged at line 6")]);
  expect(contents(sandbox.log("d"))).toEqual(contents(LONG));
});

test("the model hears that the shell of a long log's start is gone", async () => {
  const { conversation } = await open((await written()).sandbox);
  expect(conversation.workspace.toolbox.shell.takeNews()).toEqual([expect.stringContaining("are gone")]);
});

test("a message that comes while the rest is being parsed goes after all of it", async () => {
  const { journal } = await open((await written()).sandbox);
  const parsing = journal.store.parseRest();
  expect(journal.store.tail).toBeDefined();
  journal.append(user("next"));
  await parsing;
  expect(contents(journal.messages)).toEqual([...contents(LONG), "next"]);
});

test("a long log that is removed before it was parsed is written again whole", async () => {
  const { sandbox, file } = await written();
  const { journal } = await open(sandbox);
  rmSync(file);
  journal.catchUp();
  expect(contents(sandbox.log("c"))).toEqual(contents(LONG));
});

test("a call that a long log leaves open is closed off", async () => {
  const reply = { role: "assistant", content: "```shell\ntrue\n```", metadata: { segue: { format: "markdown" } } };
  const { sandbox } = await written(linesOf(...LONG, reply));
  await open(sandbox);
  expect(sandbox.log("c").at(-1).metadata.segue.result.status).toBe("interrupted");
});
