import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newestConversation } from "../../src/client/conversations.ts";
import { listConversations, listIds } from "../../src/store/list.ts";
import { createSandbox, fixtures } from "../support/sandbox.ts";
import { linesOf, logFile, treeOf, user } from "./support.ts";

/** Each conversation that it adds is newer than the one before. */
async function createLibrary() {
  const sandbox = await createSandbox();
  let time = 1_000_000;
  const add = (id, log, config = `[chat]\nworkspace = "${sandbox.workspace}"\n`) => {
    utimesSync(sandbox.write(logFile(sandbox, id), log), ++time, time);
    sandbox.write(join(sandbox.folder(id), "config.toml"), config);
  };
  const ids = (options = {}) => listConversations(sandbox.places, options).map(({ id }) => id);
  return { sandbox, add, ids };
}

test("every recorded conversation is listed with its title, model and last words, and nothing is written", async () => {
  const { sandbox, ids } = await createLibrary();
  expect(ids()).toEqual([]);
  const recorded = readdirSync(join(fixtures, "gptme/conversations"));
  for (const id of recorded) sandbox.recorded(id);
  const before = treeOf(sandbox.places.logs);
  const listed = Object.fromEntries(
    listConversations(sandbox.places, { listsBlank: () => true }).map((summary) => [summary.id, summary]),
  );
  expect(Object.keys(listed).sort()).toEqual(recorded);
  expect(listed).toMatchObject({
    rename: { title: "Better-name", model: "local/x", workspace: "/home/user/ws/rename", preview: "Hello." },
    thinking: { preview: "Nothing to run." },
    "server-created-minimal": { title: null, model: null, preview: null },
  });
  expect(treeOf(sandbox.places.logs)).toEqual(before);
});

test("a list is newest first, and can be narrowed", async () => {
  const { sandbox, add, ids } = await createLibrary();
  add("old", linesOf(user("about Zebras"), { ...user("secret"), hide: true }, user("last words")));
  add("elsewhere", linesOf(user("x")), '[chat]\nname = "École"\nworkspace = "~"\n');
  add("new", linesOf(user("said long ago"), { role: "system", content: "x".repeat(1_000_000) }));
  for (const id of ["tmp-fork-a1B2c3", "x-gptme-evals-y"]) add(id, linesOf(user("x")));
  const link = join(sandbox.root, "link");
  symlinkSync(sandbox.workspace, link);

  expect(ids()).toEqual(["new", "elsewhere", "old"]);
  expect(ids({ workspace: link, limit: 2 })).toEqual(["new", "old"]);
  expect(ids({ workspace: sandbox.home })).toEqual(["elsewhere"]);
  expect(["éCOLE", "long ago", "zebras", ".*"].map((query) => ids({ query }))).toEqual([
    ["elsewhere"],
    ["new"],
    [],
    [],
  ]);
  expect(["zebras", "secret"].map((query) => ids({ query, searchContent: true }))).toEqual([["old"], []]);
});

test("a list leaves out only what is blank, and gptme's list also its unlisted names", async () => {
  const { sandbox, add, ids } = await createLibrary();
  const opening = linesOf({ role: "system", content: "x".repeat(20_000), hide: true });
  for (const id of ["blank", "drafted"]) add(id, opening);
  sandbox.write(join(sandbox.folder("drafted"), "segue.json"), '{"draft": "half a thought", "queue": []}');
  add("titled", opening, '[chat]\nname = "For later"');
  for (const id of ["tmpfs-bug", "test-x"]) add(id, linesOf(user("x")));
  expect(ids()).toEqual(["test-x", "tmpfs-bug", "titled", "drafted"]);
  expect(listIds(sandbox.places).map(({ id }) => id)).toEqual(["titled", "drafted", "blank"]);
});

test("a search knows a workspace by its name, and by its parents only as a path", async () => {
  const { add, ids } = await createLibrary();
  add("a", linesOf(user("x")), '[chat]\nworkspace = "~/code/Shop"');
  expect(["shop", "code", "~/code", "code/sh"].map((query) => ids({ query }).length)).toEqual([1, 0, 1, 1]);
});

test.each([
  ['Looking.\n@shell(c1): {"command": "ls"}', "Looking."],
  ['<think>\nHm.\n</think>\n\n@shell(c1): {"command": "npm test"}', "shell npm test"],
  ["```save a.txt\ntext\n```", "save a.txt"],
  ["## Done\n\nIt **works** in `a.js`.", "Done It works in a.js."],
])("a reply's preview is its words, or else its call: %j", async (content, preview) => {
  const { sandbox, add } = await createLibrary();
  add("a", linesOf({ role: "assistant", content }));
  expect(listConversations(sandbox.places, {})[0].preview).toBe(preview);
});

test("broken conversations break neither a listing, nor a search, nor the choice of the newest", async () => {
  const { sandbox, add, ids } = await createLibrary();
  add("good", `${linesOf(user("fine"))}{"torn`);
  add("bad-toml", linesOf(user("x")), "[chat");
  add("bad-value", linesOf(user("x")), '[chat]\ntools = "shell"');
  add("binary", Buffer.from([0xff, 10, 0xfe, 10]));
  add("empty", "");
  add("bad..name", linesOf(user("x")));
  sandbox.write(join(sandbox.places.logs, "stray.txt"), "x");
  mkdirSync(logFile(sandbox, "log-is-a-folder"), { recursive: true });
  mkdirSync(sandbox.folder("log-is-a-pipe"));
  execFileSync("mkfifo", [logFile(sandbox, "log-is-a-pipe")]);
  symlinkSync("loop", sandbox.folder("loop"));

  expect(ids()).toEqual(["binary", "bad-value", "bad-toml", "good"]);
  expect(ids({ query: "fine", searchContent: true })).toEqual(["good"]);
  expect([newestConversation(sandbox.places), newestConversation(sandbox.places, sandbox.workspace)]).toEqual([
    "good",
    "good",
  ]);
});
