import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commands } from "../../src/commands/registry.ts";
import { isCommand } from "../../src/protocol/outcome.ts";
import { listConversations } from "../../src/store/list.ts";
import { attach, command, converse } from "../support/view.ts";
import { createWorld, untilFile } from "../support/world.ts";

function write(sandbox, id, chat, log = '{"role": "user", "content": "hello"}\n') {
  sandbox.write(join(sandbox.folder(id), "conversation.jsonl"), log);
  sandbox.write(join(sandbox.folder(id), "config.toml"), `[chat]\n${chat}`);
}

test("/delete takes a title, an unreadable log and an idle host, but no doubtful title and no running turn", async () => {
  const { sandbox } = await createWorld();
  write(sandbox, "titled", 'name = "Fix a/b  testing..."');
  for (const id of ["twin-1", "twin-2"]) write(sandbox, id, 'name = "Twin"');
  write(sandbox, "binary", "[broken", Buffer.from([0xff, 10, 0xfe, 10]));
  const [view, idle, busy] = await Promise.all(["c", "idle", "busy"].map((id) => attach(sandbox, id)));
  await busy.submit(`!${untilFile("end")}`);

  for (const named of ['"fix A/B testing..."', "binary", "idle"]) await view.submit(`/delete ${named} --force`);
  await expect(view.submit("/delete -f twin")).rejects.toThrow(/2 conversations.*twin-\d, twin-\d/);
  await expect(view.submit("/delete -f busy")).rejects.toThrow("running a turn");
  await expect(view.submit('/delete -f ""')).rejects.toThrow("no conversation");
  const all = ["titled", "twin-1", "twin-2", "binary", "idle", "busy", "c"];
  expect(all.filter((id) => existsSync(sandbox.folder(id)))).toEqual(["twin-1", "twin-2", "busy", "c"]);
  await expect.poll(() => idle.state.closed?.reason).toBe("deleted");
  await busy.interrupt();
});

test("/resume puts this workspace first, names the others, and finds by title and workspace", async () => {
  const { sandbox } = await createWorld();
  write(sandbox, "here", `name = "Old work"\nworkspace = "${sandbox.workspace}"`);
  write(sandbox, "there", 'name = "Cart total"\nworkspace = "~/shop"');
  const view = await attach(sandbox, "c");
  const offered = async (word) =>
    (await view.request("input/complete", { text: `/resume ${word}` })).items.map(({ summary }) => summary);
  expect(await offered("")).toEqual(["work · Old work", "shop · Cart total"]);
  expect([await offered("SHOP"), await offered("total")]).toEqual([["shop · Cart total"], ["shop · Cart total"]]);
  expect(await command(view, "/resume")).toMatch(/WORKSPACE\nhere .*\nthere .* ~\/shop$/);
  expect((await view.submit("/resume cart total")).action).toEqual({ type: "open", conversation: "there" });
});

test("each fork has a title of its own", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  await view.submit("/rename Plan");
  await converse(view, "one");
  const { action } = await view.submit("/fork");
  await view.submit("/fork named");
  await (await attach(sandbox, action.conversation)).submit("/fork");
  const titles = listConversations(sandbox.places, {}).map(({ title }) => title);
  expect(titles.sort()).toEqual(["Plan", "Plan (fork 2)", "Plan (fork)", "named"]);
});

test("a text that begins with a path is a prompt, and no command's name passes for a path", () => {
  expect(
    ["/etc/hosts is empty", "/tmp is full", "/var: no space", "/notes.md", "/.env leaked"].filter(isCommand),
  ).toEqual([]);
  const names = commands.flatMap(({ name, aliases = [] }) => [name, ...aliases]);
  const typed = ["/app", "/modle x", ...names.flatMap((name) => [`/${name}`, ` /${name} a.b`])];
  expect(typed.filter((text) => !isCommand(text))).toEqual([]);
});
