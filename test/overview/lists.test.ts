import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newestConversation } from "../../src/client/conversations.ts";
import { indentedName, nested } from "../../src/protocol/families.ts";
import { listConversations, subagentsOf } from "../../src/store/list.ts";
import { FolderLock } from "../../src/store/lock.ts";
import { createSandbox } from "../support/sandbox.ts";
import { startServer } from "../support/server.ts";
import { attach, command, nextApproval } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";
import { namesIn, writerFor } from "./support.ts";

test("a family is listed together, as new as its newest member, and --resume passes over subagents", async () => {
  const sandbox = await createSandbox();
  const add = writerFor(sandbox);
  const names = (options = {}) => listConversations(sandbox.places, options).map(indentedName);
  for (const [id, parent] of [["boss"], ["first", "boss"], ["plain"], ["second", "boss"], ["deep", "first"]])
    add(id, parent);
  expect(names()).toEqual(["boss", "  first", "    deep", "  second", "plain"]);
  expect(names({ limit: 2 })).toEqual(["boss", "  first"]);
  expect(listConversations(sandbox.places, { query: "second" })).toMatchObject([{ parent: "boss", depth: 0 }]);
  expect(subagentsOf(sandbox.places, "boss")).toEqual(["second", "deep", "first"]);
  for (let count = 0; count < 60; count++) add(`many-${count}`, "boss");
  expect([undefined, sandbox.workspace].map((at) => newestConversation(sandbox.places, at))).toEqual([
    "plain",
    "plain",
  ]);

  rmSync(sandbox.folder("boss"), { recursive: true });
  expect(names().slice(-4)).toEqual(["first", "  deep", "second", "plain"]);
  expect(newestConversation(sandbox.places)).toBe("many-59");
});

test("only a top-level parent that names another conversation makes a subagent", async () => {
  const sandbox = await createSandbox();
  const add = writerFor(sandbox);
  const draft = '{"parent":"boss"} '.repeat(60_000);
  add("boss");
  add("long", "boss", { draft });
  add("drafted", undefined, { draft });
  add("calling", undefined, { running: { call: { tool: "page", input: { parent: "boss" } } } });
  for (const [id, parent] of Object.entries({ self: "self", ping: "pong", pong: "ping", path: "../x", number: 1 }))
    add(id, parent);
  add("damaged");
  sandbox.write(join(sandbox.folder("damaged"), "segue.json"), '{"parent":"boss"');
  const listed = listConversations(sandbox.places, {});
  expect(listed).toHaveLength(10);
  expect(listed.filter(({ parent, depth }) => parent || depth).map(({ id }) => id)).toEqual(["long"]);
  const ring = [
    { id: "a", parent: "b" },
    { id: "b", parent: "a" },
  ];
  expect(nested(ring).map(indentedName)).toEqual(["b", "  a"]);
});

test("ls, ps, /resume and /overview nest subagents", async () => {
  const { model, sandbox } = await createWorld();
  const add = writerFor(sandbox);
  for (const [id, parent] of [["main"], ["other"], ["aide", "main"]]) add(id, parent);
  const [main, other, aide] = await Promise.all(
    ["main", "other", "aide"].map((id) => attach(sandbox, id, { kind: "web" })),
  );
  model.reply(shellCall("touch x"));
  await aide.submit("go");
  await nextApproval(aide);

  const [ls, ps] = await Promise.all(["ls", "ps"].map((word) => sandbox.run("segue", [word])));
  for (const table of [ls.stdout, ps.stdout]) expect(namesIn(table)).toEqual(["main", "  aide", "other"]);
  expect(await command(other, "/overview")).toMatch(/\nmain +idle.*\n└ aide +needs approval.*\nother +idle +this one/);
  expect(namesIn(await command(other, "/resume"))).toEqual(["main", "  aide"]);
  const offered = async (view) => (await view.request("input/complete", { text: "/resume " })).items;
  expect(await offered(other)).toMatchObject([{ label: "main" }, { value: "aide", label: "└ aide" }]);
  expect((await offered(main))[0]).toMatchObject({
    label: "aide",
    summary: expect.stringMatching(/^subagent of main/),
  });
});

async function createFamilies(...parents) {
  const { model, sandbox } = await createWorld();
  const add = writerFor(sandbox);
  const membersOf = (id) => [id, `${id}-sub`, `${id}-deep`];
  for (const id of parents) for (const [at, member] of membersOf(id).entries()) add(member, membersOf(id)[at - 1]);
  return { model, sandbox, left: (id) => membersOf(id).filter((member) => existsSync(sandbox.folder(member))) };
}

test("deleting a parent offers its subagents; --force and the API keep them unless told", async () => {
  const { sandbox, left } = await createFamilies("yes", "keep", "force", "all", "api", "locked");
  const [view, server] = await Promise.all([attach(sandbox, "here"), startServer(sandbox)]);
  const asked = [];
  const answers = ["no", "yes", "keep"];
  view.handlers.ask = async (question) => asked.push(question) && answers.shift();

  expect(await command(view, "/delete yes")).toMatch(/^Not deleted/);
  expect(left("yes")).toHaveLength(3);
  expect(asked[0].text).toContain("2 subagents: yes-sub, yes-deep.");
  expect(asked[0].choices.map(({ value }) => value)).toEqual(["no", "yes", "keep"]);
  expect(await command(view, "/delete yes")).toBe("Deleted yes and its 2 subagents.");
  expect(await command(view, "/delete keep")).toBe("Deleted keep, and kept its 2 subagents.");
  await view.submit("/delete force --force");
  await view.submit("/delete --subagents all -f");
  expect((await server.fetch("/api/v2/conversations/api", { method: "DELETE" })).status).toBe(200);
  expect(["yes", "all"].flatMap(left)).toEqual([]);
  for (const id of ["keep", "force", "api"]) expect(left(id)).toEqual([`${id}-sub`, `${id}-deep`]);

  const lock = new FolderLock(sandbox.folder("locked"));
  await expect(view.submit("/delete locked -f --subagents")).rejects.toThrow("locked by another program");
  lock.release();
  expect(left("locked")).toHaveLength(3);
});

test("a busy subagent keeps another family whole, and goes with the conversation that the user is in", async () => {
  const { model, sandbox, left } = await createFamilies("busy", "above");
  const [parent, child, inside] = await Promise.all(["busy", "busy-sub", "above-sub"].map((id) => attach(sandbox, id)));
  for (const view of [child, parent]) {
    if (view === parent)
      await expect(inside.submit("/delete busy -f --subagents")).rejects.toThrow("busy-sub is running a turn");
    model.reply(shellCall("touch x"));
    await view.submit("go");
    await nextApproval(view);
  }
  expect(left("busy")).toHaveLength(3);
  expect((await parent.submit("/delete -f --subagents")).action).toEqual({ type: "leave" });
  expect((await inside.submit("/delete above -f --subagents")).action).toEqual({ type: "leave" });
  expect(["busy", "above"].flatMap(left)).toEqual([]);
  await expect.poll(() => sandbox.daemons()).toEqual([]);
});
