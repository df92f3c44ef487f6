import { appendFileSync, chmodSync, existsSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { gate } from "../support/model-server.ts";
import { attach, command, converse, nextApproval, noticesOf } from "../support/view.ts";
import { promptsIn, said, shellCall, untilFile } from "../support/world.ts";
import { call, createWork, needsGit, numbered, treeOf } from "./support.ts";

needsGit();

const told = (model) => model.requests.at(-1).texts.join("\n");

test("every kind of change is taken back exactly, in a folder that is no repository, and comes again with undo", async () => {
  const files = {
    "a.txt": "one\r\ntwo",
    "run.sh": "echo",
    "old/name": "x",
    key: "k",
    plain: "p",
    dir: "a file",
    "tree/leaf": "l",
    ".gitattributes": "* text eol=lf\n",
  };
  const { sandbox, view, turn, tree, path, exists, lastNotice, model } = await createWork(files);
  chmodSync(path("run.sh"), 0o755);
  chmodSync(path("key"), 0o600);
  symlinkSync("a.txt", path("link"));
  writeFileSync(Buffer.from(`${sandbox.workspace}/caf\xe9\n`, "latin1"), Buffer.from([0, 255]));
  const before = tree();
  await turn(
    "wreck it",
    "echo more >> a.txt; rm run.sh key caf*; mv old new; chmod 640 plain; ln -sf plain link",
    "rm -r dir tree; mkdir -p dir deep/er nested; echo x > dir/in; echo x > tree; echo x > deep/er/file; git -C nested init -q; echo x > nested/file; git init -q far/nested; echo x > far/nested/file",
    call("save", { path: "saved.txt", content: "s\n" }),
  );
  const after = tree();
  expect(lastNotice()).toMatch(/^16 files \+\d+ -\d+$/);

  await replaceDraft(view, "half typed");
  await view.submit("/rewind 1 --yes");
  expect([tree(), exists("deep"), said(sandbox.log("c")), view.state.draft.text]).toEqual([
    before,
    false,
    [],
    "wreck it\nhalf typed",
  ]);
  expect(await command(view, "/diff")).toContain("no file");

  await view.submit("/rewind undo --yes");
  expect([tree(), promptsIn(sandbox.log("c"))]).toEqual([after, ["wreck it"]]);
  await converse(view, "next");
  expect(told(model)).not.toContain("taken back");
  await expect(view.submit("/rewind undo")).rejects.toThrow("no rewind to undo");
});

test("the user's edits stay, a clash is named and left, and the repository is never touched", async () => {
  const { sandbox, view, turn, read, path, git, model, lastNotice } = await createWork(
    { a: numbered(12), b: numbered(3), c: "c\n" },
    { repository: true },
  );
  sandbox.write("c", "staged\n");
  git("add", "c");
  const repository = treeOf(path(".git"));
  await turn("first", "sed -i 's/line 1$/agent 1/' a b");
  sandbox.write("a", read("a").replace("line 10", "user 10").replace("line 2", "user 2"));
  sandbox.write("b", read("b").replace("agent 1", "user 1"));
  sandbox.write("mine", "new\n");
  await turn("second", "sed -i 's/line 5$/agent 5/' a");
  expect(await command(view, "/diff")).not.toMatch(/^[-+]user/m);

  const asked = [];
  view.handlers.ask = async ({ text }) => asked.push(text) && "yes";
  await view.submit("/rewind 2 --files");
  expect(asked).toEqual([
    expect.stringMatching(/before "first":\n {2}restore a, keeping your edits\nb is left as it is: you changed it too/),
  ]);
  expect([read("a"), read("b"), read("mine")]).toEqual([
    numbered(12).replace("line 10", "user 10").replace("line 2", "user 2"),
    "user 1\nline 2\nline 3\n",
    "new\n",
  ]);
  expect([treeOf(path(".git")), promptsIn(sandbox.log("c")), lastNotice()]).toEqual([
    repository,
    ["first", "second"],
    expect.stringContaining("b is left"),
  ]);
  await converse(view, "third");
  expect(told(model)).toContain("taken back your changes to these files: a.");
});

test("edits that are made while an approval waits, or by the user's own command, are the user's", async () => {
  const { model, sandbox, view, tree } = await createWork({ a: numbered(5) }, { settings: {} });
  model.reply(shellCall("sed -i 's/line 1/agent/' a"), shellCall("touch b"), "Done.");
  const ended = converse(view, "go");
  for (const line of ["user one\n", "user two\n"]) {
    const { id } = await nextApproval(view);
    appendFileSync(join(sandbox.workspace, "a"), line);
    await view.request("approval/answer", { id, answer: { kind: "yes" } });
  }
  await ended;
  await converse(view, "!echo mine > c");
  await view.submit("/rewind 2 --yes");
  expect(tree()).toEqual({ a: `644 ${numbered(5)}user one\nuser two\n`, c: "644 mine\n" });
});

test("ignored files are covered if a file tool changed them or the repository tracks them, and the rest is named at once", async () => {
  const files = {
    ".gitignore": ".env\n*.log\ndist/\n",
    ".env": "KEY=1\n",
    "dist/deep/out.js": "old",
    "kept.log": "tracked\n",
  };
  const { sandbox, view, turn, read, exists, git } = await createWork(files, { repository: true });
  git("add", "-f", "kept.log");
  truncateSync(sandbox.write("big", ""), 2 ** 31);
  await turn(
    "go",
    call("append", { path: ".env", content: "MORE=2\n" }),
    call("save", { path: "new.log", content: "x" }),
    "echo new > dist/deep/out.js; echo x >> kept.log; truncate -s +1 big; git commit -qm mine kept.log; touch ~/outside",
    call("save", { path: "../beside.txt", content: "x" }),
  );
  for (const named of [
    "big (over 20 MB)",
    "dist/ (ignored)",
    "commits",
    `${sandbox.home}/outside (outside`,
    "beside.txt (outside",
  ])
    expect(noticesOf(view)).toContain(named);
  await view.submit("/rewind 1 --yes");
  expect(noticesOf(view)).not.toContain("/rewind cannot take back");
  expect([read(".env"), exists("new.log"), read("kept.log"), read("dist/deep/out.js"), exists("big")]).toEqual([
    "KEY=1\n",
    false,
    "tracked\n",
    "new\n",
    true,
  ]);
});

test("a file that the agent only stops ignoring, or moves out of an ignored place, is not deleted", async () => {
  const { view, turn, read } = await createWork({
    ".gitignore": "*.secret\nprivate/\n",
    "a.secret": "a",
    "private/b": "b",
    "private/c": "c",
  });
  await turn("go", "mv private/b b; : > .gitignore");
  await view.submit("/rewind 1 --yes");
  expect([read(".gitignore"), read("a.secret"), read("b"), read("private/c")]).toEqual([
    "*.secret\nprivate/\n",
    "a",
    "b",
    "c",
  ]);
});

test("a workspace inside a repository ignores what the folders above it do", async () => {
  const work = await createWork({ ".gitignore": "*.log\n/app/out\n", "app/a": "a" }, { repository: true });
  await work.view.submit("/workspace app");
  await work.turn("go", "touch x.log out b");
  expect(await command(work.view, "/diff")).toMatch(/^--- \/dev\/null\n\+\+\+ b\n[^+]*$/);
});

test("the picker lists each turn with its files, and what was shown is what is done", async () => {
  const { sandbox, view, turn, exists } = await createWork();
  await turn("make a", "touch a");
  await turn("talk ".repeat(20));
  await turn("make b", "touch b");
  const labels = [];
  view.handlers.ask = async ({ choices, text }) => {
    if (text.startsWith("Go back")) return labels.push(...choices.map(({ label }) => label)) && "2";
    sandbox.write("b", "the user's now");
    return "yes";
  };
  await expect(view.submit("/rewind")).rejects.toThrow("changed since that was shown");
  expect([labels, exists("b"), promptsIn(sandbox.log("c")).length]).toEqual([
    ["make b  (b)", `${"talk ".repeat(9)}talk…`, "make a  (a)"],
    true,
    3,
  ]);
});

test("a double click rewinds once", async () => {
  const { sandbox, view, turn, tree } = await createWork();
  await turn("one", "touch a");
  await turn("two", "touch b");
  const clicks = await Promise.allSettled([1, 2].map(() => view.submit("/rewind 1 --yes")));
  expect([clicks.map(({ status }) => status).sort(), Object.keys(tree()), promptsIn(sandbox.log("c"))]).toEqual([
    ["fulfilled", "rejected"],
    ["a"],
    ["one"],
  ]);
});

test("after /undo or --messages the model is told which files stay changed, and an earlier rewind still takes them back", async () => {
  const { view, turn, model, tree } = await createWork();
  await turn("talk");
  await turn("make a", "touch a");
  await view.submit("/undo 4");
  await turn("make b", "touch b");
  expect(told(model)).toMatch(/removed 4 messages.*still in these files: a\./);
  await view.submit("/rewind 1 --messages --yes");
  await turn("make c", "touch c");
  expect(told(model)).toMatch(/rewound the conversation.*still in these files: b\./);
  await view.submit("/rewind 1 --yes");
  expect(Object.keys(tree())).toEqual(["a", "b"]);
  await view.submit("/rewind 1 --yes");
  expect(tree()).toEqual({});
});

test("/diff shows one turn or all, counts release 1's originals, and one file can be taken back", async () => {
  const { sandbox, view, turn, tree } = await createWork({ old: "changed by release 1\n" });
  sandbox.write(
    join(sandbox.folder("c"), "segue-originals/x.json"),
    JSON.stringify({ path: join(sandbox.workspace, "old"), text: "first\n" }),
  );
  await turn("one", "echo 1 > a; echo 1 > 'b c'");
  await turn("two", "echo 2 >> a");
  const shown = async (line) =>
    (await view.submit(line)).output[0].changes.map(({ path, added, removed }) => `${path} +${added} -${removed}`);
  expect([await shown("/diff"), await shown("/diff 1")]).toEqual([["a +2 -0", "b c +1 -0", "old +1 -1"], ["a +1 -0"]]);
  await view.submit("/rewind --yes --file b c");
  expect([Object.keys(tree()), await shown("/diff 2")]).toEqual([["a", "old"], ["a +1 -0"]]);
  await expect(view.submit("/rewind --file old")).rejects.toThrow("no change to old");
});

test("a fork shows the changes up to its point, and can take the later ones back", async () => {
  const { sandbox, view, turn, tree } = await createWork();
  await turn("one", "echo 1 > a");
  const after = view.state.history.ids.at(-1);
  await turn("two", "echo 2 >> a; touch b");
  const fork = async (offerFiles) => {
    const seen = { revision: view.state.history.revision, last: view.state.history.ids.at(-1) };
    return attach(sandbox, (await view.request("conversation/fork", { after, seen, offerFiles })).conversation);
  };
  expect(await command(await fork(false), "/diff")).toMatch(/^--- \/dev\/null\n\+\+\+ a\n@@ .*\n\+1\n\n\/rewind/);
  view.handlers.ask = async () => "yes";
  const other = await fork(true);
  expect(tree()).toEqual({ a: "644 1\n" });
  await other.submit("/rewind 1 --yes");
  expect(tree()).toEqual({});
});

test("a script rewinds with --yes, and is refused without", async () => {
  const { model, sandbox, view, exists } = await createWork();
  view.close();
  const run = (prompt) => sandbox.run("segue", ["-n", "--name", "s", prompt]);
  model.reply(shellCall("echo x > a"), "Done.");
  expect((await run("go")).stderr).toBe("1 file +1 -0\n");
  expect([await run("/rewind 1"), exists("a")]).toEqual([
    { code: 2, stdout: "", stderr: expect.stringMatching(/delete a.*--yes/s) },
    true,
  ]);
  expect([await run("/rewind 1 --yes"), exists("a")]).toMatchObject([
    { code: 0, stdout: expect.stringContaining("delete a") },
    false,
  ]);
});

test("two conversations that change one folder at once say so", async () => {
  const { model, sandbox, view, exists } = await createWork();
  const other = await attach(sandbox, "d", { settings: { approvalMode: "auto" } });
  model.reply(shellCall(`touch begun; ${untilFile("b")}`), shellCall("touch b"), "Done.", "Done.");
  const ended = converse(view, "one");
  await expect.poll(() => exists("begun")).toBe(true);
  await Promise.all([converse(other, "two"), ended]);
  for (const each of [view, other]) expect(noticesOf(each)).toContain("Another conversation");
});

test("a killed host's span is closed off, without what the user changed since", async () => {
  const { model, sandbox, view, tree, exists } = await createWork();
  const held = gate();
  model.reply(shellCall("touch a"), { text: ["Half", held] });
  await view.submit("go");
  await held.reached;
  view.close();
  process.kill(sandbox.hostPid("c"), "SIGKILL");
  await expect.poll(() => sandbox.hostPid("c")).toBeUndefined();
  sandbox.write("mine", "");
  expect(exists("a")).toBe(true);
  await (await attach(sandbox, "c")).submit("/rewind 1 --yes");
  expect(Object.keys(tree())).toEqual(["mine"]);
});

test("a kill in the middle of a rewind leaves it finished at the next open", async () => {
  const files = Object.fromEntries(Array.from({ length: 600 }, (_, at) => [`d/${at}`, `${at}`]));
  const { sandbox, view, turn, tree } = await createWork(files);
  const before = tree();
  await turn("go", "rm -r d; touch made");
  const pid = sandbox.hostPid("c");
  view.submit("/rewind 1 --yes").catch(() => {});
  await expect.poll(() => existsSync(join(sandbox.workspace, "d")), { interval: 1 }).toBe(true);
  process.kill(pid, "SIGKILL");
  view.close();
  await expect.poll(() => sandbox.hostPid("c")).toBeUndefined();
  const next = await attach(sandbox, "c");
  expect([tree(), said(sandbox.log("c")), next.state.draft.text]).toEqual([before, [], "go"]);
});

test.each([
  ["git is not installed", { env: { PATH: "" } }],
  ["your home folder", { settings: { approvalMode: "auto" }, inHome: true }],
])("where %s there is one notice, and the messages still go back", async (cause, { inHome, ...options }) => {
  const { sandbox, view, turn } = await createWork({}, options);
  if (inHome) await view.submit(`/workspace ${sandbox.home}`);
  for (const name of ["a", "b"]) await turn(name, call("save", { path: name, content: "x\n" }));
  expect(noticesOf(view).match(/Rewind is off.*/g)).toEqual([expect.stringContaining(cause)]);
  expect(await command(view, "/diff")).toMatch(/\+\+\+ a.*\+\+\+ b.*Rewind is off/s);
  await view.submit("/rewind 1 --yes");
  expect([promptsIn(sandbox.log("c")), existsSync(join(sandbox.places.data, "segue/snapshots"))]).toEqual([
    ["a"],
    false,
  ]);
});
