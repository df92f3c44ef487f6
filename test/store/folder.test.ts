import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { limits } from "../../src/protocol/limits.ts";
import { attachmentPath } from "../../src/store/attachments.ts";
import { readChatConfig } from "../../src/store/chat-config.ts";
import { checkId, generateId } from "../../src/store/ids.ts";
import { readLog } from "../../src/store/read.ts";
import { createSandbox } from "../support/sandbox.ts";
import { contents, linesOf, modeOf, openStore, storeWith, user } from "./support.ts";

const live = {
  draft: "half typed",
  queue: [{ id: "1", text: "later" }],
  reply: { text: "so far", reasoning: "" },
  running: { id: "r", call: { form: "text", tool: "shell", argument: "", body: "ls" }, summary: "ls", output: "" },
};
const typedOnly = { ...live, reply: null, running: null };

test.each(["", ".", "..", "a/b", "a\\b", "a..b", " a", "a ", "a\nb", "a\x1b[2J", "a\u202eb", "é".repeat(128)])(
  "%j cannot name a conversation",
  (id) => {
    expect(() => checkId(id)).toThrow(/cannot name a conversation/);
  },
);

test("names with spaces, in any script, of 255 bytes, or generated, all open", async () => {
  const sandbox = await createSandbox();
  const ids = ["my notes", "日本語 é 🙂", "x".repeat(255), "-x", generateId(sandbox.places)];
  for (const id of ids) openStore(sandbox, id).store.append(user(id));
  expect(ids.flatMap((id) => contents(sandbox.log(id)))).toEqual(ids);
});

test("all that a new conversation holds is private to the user", async () => {
  const sandbox = await createSandbox();
  const { store } = openStore(sandbox);
  store.append(user("a"));
  store.rewrite([], "undo");
  store.updateConfig({ name: "n" });
  store.save(live);
  store.attach(sandbox.write("a.png", "picture"));
  store.saveUpload("b.png", Buffer.from("picture"));
  store.fork("copy");
  const names = readdirSync(sandbox.places.logs, { recursive: true });
  expect(names).toContain("copy/branches/main-undo-0.jsonl");
  expect(names.filter((name) => modeOf(join(sandbox.places.logs, name)) & 0o077)).toEqual([]);
});

test("a rewrite keeps the log's mode, and opening removes what a crash left of one but no other file", async () => {
  const { sandbox, store, file } = await storeWith(linesOf(user("a")));
  chmodSync(file, 0o640);
  expect(store.reconcile()).toBe("same");
  store.rewrite([], "undo");
  expect(modeOf(file)).toBe(0o640);
  store.close();
  const left = [".segue-1.tmp", "branches/.segue-22.tmp", "notes.tmp"].map((name) =>
    sandbox.write(join(store.folder, name), "x"),
  );
  openStore(sandbox);
  expect(left.map((path) => existsSync(path))).toEqual([false, false, true]);
});

test.each([
  ["is as it was", () => {}, live],
  ["was extended by another program", (file) => writeFileSync(file, linesOf(user("a"), user("b"))), typedOnly],
  ["was rewritten by another program", (file) => writeFileSync(file, linesOf(user("x"))), typedOnly],
])("when the log %s, segue.json gives back what still applies", async (_, change, expected) => {
  const { sandbox, store, file } = await storeWith(linesOf(user("a")));
  store.save(live);
  store.close();
  change(file);
  expect(openStore(sandbox).store.loadSaved()).toEqual(expected);
});

test("a reply that was finished and then undone does not come back as an interrupted one", async () => {
  const { sandbox, store } = await storeWith(linesOf(user("a")));
  store.save(live);
  store.append({ role: "assistant", content: "so far, and the rest" });
  store.rewrite(store.messages.slice(0, 1), "undo");
  store.close();
  expect(openStore(sandbox).store.loadSaved()).toEqual(typedOnly);
});

test("segue.json keeps unknown keys; a newer one is left alone, and a broken one is set aside", async () => {
  const { sandbox, store } = await storeWith();
  const path = join(store.folder, "segue.json");
  store.save(live);
  store.close();
  const reopen = (text) => {
    writeFileSync(path, text);
    const { store: next, notices } = openStore(sandbox);
    const { draft } = next.loadSaved();
    next.save(typedOnly);
    next.close();
    return { draft, notices: notices.join(), text: readFileSync(path, "utf8") };
  };
  const extended = JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), later: [1] });
  expect(reopen(`\ufeff${extended}`)).toEqual({
    draft: live.draft,
    notices: "",
    text: expect.stringContaining('"later":[1]'),
  });
  expect(reopen('{"format":2}')).toEqual({
    draft: "",
    notices: expect.stringContaining("newer Segue"),
    text: '{"format":2}',
  });
  expect(reopen('{"format":1,"dra').notices).toContain("damaged-0.txt");
  expect(readFileSync(join(store.folder, "damaged-0.txt"), "utf8")).toBe('{"format":1,"dra');
});

test("an attachment is copied under gptme's hash, and the copy outlasts the file", async () => {
  const sandbox = await createSandbox();
  const recorded = sandbox.recorded("attachments");
  const message = readLog(recorded).messages[2];
  const copy = attachmentPath(recorded, message, message.files[0]);
  expect(copy).toBe(join(recorded, "files/77845f63cbd1ecb9.png"));

  const { store } = openStore(sandbox);
  const picture = sandbox.write("dot.png", readFileSync(copy));
  const file_hashes = { [picture]: store.attach(picture) };
  rmSync(picture);
  expect(attachmentPath(store.folder, { file_hashes }, picture)).toBe(join(store.folder, "files/77845f63cbd1ecb9.png"));
  expect(
    attachmentPath(store.folder, { file_hashes: { [picture]: "../../attachments/files/77845f63cbd1ecb9" } }, picture),
  ).toBeNull();
});

test("an attachment that is missing, no file or past the limit is refused", async () => {
  const { sandbox, store } = await storeWith();
  const big = sandbox.write("big.png", "");
  truncateSync(big, limits.attachment + 1);
  expect(() => store.attach(big)).toThrow(/big.png is over the limit of 20 MB/);
  for (const path of [sandbox.workspace, `${big}.gone`]) expect(() => store.attach(path)).toThrow(/is not a file/);
});

test("an upload stays in the conversation whatever its name, and never replaces another", async () => {
  const { store } = await storeWith();
  const names = ["../../a.png", "a.png", "..", "", "b\0\n.png", `${"𠀀".repeat(200)}.png`, "cafe\u0301.png"];
  const paths = names.map((name) => store.saveUpload(name, Buffer.from(name)));
  expect(new Set(paths.map((path) => dirname(path)))).toEqual(new Set([join(store.folder, "attachments")]));
  expect(paths.map((path) => readFileSync(path, "utf8"))).toEqual(names);
  expect(basename(paths.at(-1))).toBe(names.at(-1));
});

test("a fork copies the folder with its unknown files, and one from an earlier message only what that needs", async () => {
  const sandbox = await createSandbox();
  sandbox.recorded("undo-edit");
  const { store } = openStore(sandbox, "undo-edit");
  store.save(live);
  store.fork("whole");
  store.fork("part", 2);
  const bytes = (id) => readFileSync(join(sandbox.folder(id), "conversation.jsonl"), "utf8");
  expect(bytes("whole")).toBe(bytes("undo-edit"));
  expect(bytes("part")).toBe(`${bytes("undo-edit").split("\n").slice(0, 3).join("\n")}\n`);
  expect(readdirSync(sandbox.folder("whole"))).toEqual(
    readdirSync(store.folder).filter((name) => !/^(.lock|segue.json)$/.test(name)),
  );
  expect(readdirSync(sandbox.folder("part"))).toEqual(["config.toml", "conversation.jsonl"]);
  expect(() => store.fork("part")).toThrow(/already/);
});

test("the workspace link follows the config, a conversation's own workspace is never replaced, and a fork gets its own", async () => {
  const { sandbox, store } = await storeWith();
  const own = join(store.folder, "workspace");
  const theirs = sandbox.write("theirs.txt", "x");
  store.updateConfig({ workspace: sandbox.workspace });
  expect(readlinkSync(own)).toBe(sandbox.workspace);
  store.updateConfig({ workspace: own });
  expect([lstatSync(own).isDirectory(), readdirSync(own)]).toEqual([true, []]);

  sandbox.write(join(own, "mine.txt"), "x");
  store.fork("copy");
  expect(readChatConfig(sandbox.places, sandbox.folder("copy")).workspace).toBe(
    join(sandbox.folder("copy"), "workspace"),
  );
  store.updateConfig({ workspace: sandbox.workspace });
  for (const id of ["c", "copy"]) expect(readdirSync(join(sandbox.folder(id), "workspace"))).toEqual(["mine.txt"]);

  const linked = openStore(sandbox, "linked").store;
  linked.updateConfig({ workspace: sandbox.workspace });
  linked.remove();
  expect([existsSync(linked.folder), existsSync(theirs)]).toEqual([false, true]);
});
