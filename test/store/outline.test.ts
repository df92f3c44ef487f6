import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openConversation } from "../../src/agent/open.ts";
import { createSandbox } from "../support/sandbox.ts";
import { siteOf } from "../support/view.ts";
import { contents, linesOf, logFile, user } from "./support.ts";

const TODOS = [{ id: 1, text: "Mend it", state: "pending" }];
// What lies before the last page: a list, a shell's result, and twins of the timestamps that the ids come from.
const LONG = [
  { role: "system", content: "", metadata: { tool: "todo", segue: { id: "a", result: { todos: TODOS } } } },
  { role: "system", content: "ok", metadata: { tool: "shell" } },
  ...Array.from({ length: 600 }, (_, n) => ({
    ...user(`${n} é ${"x".repeat(1000)}`),
    timestamp: "2026-01-01T12:00:00",
  })),
];

async function open(sandbox) {
  const site = siteOf(sandbox, { MODEL: "tour", TOOL_FORMAT: "markdown" });
  const conversation = await openConversation(site, { conversation: "c", source: "terminal", cwd: site.cwd });
  const { journal } = conversation;
  const close = () => conversation.stop().then(() => journal.store.close());
  onTestFinished(() => journal.store.close());
  return { conversation, journal, close };
}

/** A long conversation that a host has had open, and what that host showed. */
async function left(messages = LONG, change = () => {}) {
  const sandbox = await createSandbox();
  const file = sandbox.write(logFile(sandbox), linesOf(...messages));
  sandbox.write(join(sandbox.folder("c"), "config.toml"), '[chat]\ntool_format = "markdown"\n');
  const { journal, close } = await open(sandbox);
  change(journal);
  const shown = journal.snapshot();
  await close();
  return { sandbox, file, shown, outline: join(sandbox.folder("c"), "segue-outline.json") };
}

test("the next host of a long log shows the same end before it has parsed the rest", async () => {
  const { sandbox, shown } = await left(LONG, (journal) => {
    journal.store.save({ draft: "unsent", queue: [], reply: null, running: null });
  });
  const { conversation, journal, close } = await open(sandbox);
  expect(journal.snapshot()).toMatchObject({ history: shown.history, todos: TODOS, draft: { text: "unsent" } });
  expect(conversation.workspace.toolbox.shell.takeNews()).toEqual([expect.stringContaining("are gone")]);
  expect(journal.store.outline).toBeDefined();

  journal.append(user("next"));
  expect(contents(journal.messages)).toEqual([...contents(LONG), "next"]);
  await close();
  const next = await open(sandbox);
  expect([next.journal.snapshot().history.messages.at(-1).content, next.journal.store.outline?.todos]).toEqual([
    "next",
    TODOS,
  ]);
});

test.each([
  ["the log has grown", ({ file }) => appendFileSync(file, linesOf(user("more"))), 1],
  ["the log is damaged", ({ file }) => writeFileSync(file, readFileSync(file, "utf8").replace("{", "[")), -1],
  ["it is cut short", ({ outline }) => writeFileSync(outline, readFileSync(outline).subarray(0, 50)), 0],
])("an outline is not used when %s", async (_, change, added) => {
  const scene = await left();
  change(scene);
  const { store, state } = (await open(scene.sandbox)).journal;
  expect([store.outline, state.history.start + state.history.ids.length]).toEqual([undefined, LONG.length + added]);
});

test("a message that comes while the rest is being parsed goes after all of it", async () => {
  const { journal } = await open((await left()).sandbox);
  const parsing = journal.store.parseRest();
  expect(journal.store.outline).toBeDefined();
  journal.append(user("next"));
  await parsing;
  expect(contents(journal.messages)).toEqual([...contents(LONG), "next"]);
});

test("a long log that is removed before it was parsed is written again whole", async () => {
  const { sandbox, file } = await left();
  const { journal } = await open(sandbox);
  rmSync(file);
  journal.catchUp();
  expect(contents(sandbox.log("c"))).toEqual(contents(LONG));
});

test("a call that a long log leaves open is closed off, outline or not", async () => {
  const content = "```shell\ntrue\n```";
  const reply = { role: "assistant", content, metadata: { segue: { format: "markdown" } } };
  const { sandbox, outline } = await left(LONG, (journal) => journal.append(reply));
  expect(existsSync(outline)).toBe(true);
  await open(sandbox);
  expect(sandbox.log("c").at(-1).metadata.segue.result.status).toBe("interrupted");
});

test("a short log gets no outline", async () => {
  expect(existsSync((await left([user("a")])).outline)).toBe(false);
});
