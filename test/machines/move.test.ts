import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { browserTest } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { keys, openTerminal } from "../support/pty.ts";
import { startServer } from "../support/server.ts";
import { attach, converse } from "../support/view.ts";
import { promptsIn, said, shellCall, untilFile } from "../support/world.ts";
import { needsSsh, TEXT, twoMachines, workOn } from "./support.ts";

needsSsh();

const everythingIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((path) => join(folder, path))
    .flatMap((file) => (statSync(file).isFile() ? [readFileSync(file, "latin1")] : []))
    .join("\n");

test("a move in the middle of a turn takes the work, the queue and the draft, and both terminals follow there and back", async () => {
  const { here, box } = await twoMachines();
  workOn(here, box);
  here.model.reply(shellCall(`${untilFile("../go")}; echo once >> ran.txt`));
  box.model.reply("Checked.", shellCall("pwd > where.txt"), "Finished there.");
  const tui = openTerminal(here, "segue-tui", ["--name", "c", "-y", "begin"]);
  await tui.waitFor("until [");
  const cli = openTerminal(here, "segue", ["--name", "c"]);
  await cli.waitFor("until [");
  cli.enter("queued");
  await tui.waitFor("queued");

  tui.enter(`/move box:${box.workspace}`);
  await tui.waitFor(/Travels \([\d.]+ \w+\)/);
  expect(tui.screen()).toMatch(/Stays: running jobs/);
  tui.enter("y");
  await cli.waitFor("Moving to box at the next step");
  tui.type("half a thought");
  await cli.waitFor("half a thought");
  here.write("../go", "");
  for (const view of [tui, cli]) await view.waitFor("Echo: queued");

  expect(said(box.log("c")).filter((line) => /^user|Finished/.test(line))).toEqual([
    "user: begin",
    "assistant: Finished there.",
    "user: queued",
  ]);
  expect([here.model.requests.length, box.read("ran.txt"), box.read("where.txt")]).toEqual([
    1,
    "once\n",
    `${box.workspace}\n`,
  ]);
  expect(JSON.stringify(box.model.requests.at(-1))).toContain(`is now ${box.workspace}`);
  expect(box.sh("git log --format=%s; git status --short --branch")).toBe(
    "unpushed\nfirst\n## topic\nM  b.txt\n M c.txt\n D gone.txt\n?? new.txt\n?? ran.txt\n?? where.txt\n",
  );
  expect(box.has("out.log")).toBe(false);
  expect([here.owns("c"), here.hostPid("c"), box.owns("c")]).toEqual([false, undefined, true]);
  expect(tui.screen()).toMatch(/half a thought/);
  expect(tui.screen()).toContain("box");
  expect((await here.run("segue", ["ls"])).stdout).toMatch(/^c .*\(on box\)/m);
  expect((await here.run("segue", ["stop", "c"])).stderr).toContain("c has moved to box. Add --on box");
  expect((await here.run("segue", ["--name", "c", "-n", "by name"])).stdout).toContain("Echo: by name");

  here.write("c.txt", `edited here\n${TEXT}changed\n`);
  box.write("c.txt", `${TEXT}changed\nedited there\n`);
  here.model.reply("Checked.", "Answered here.");
  tui.type(keys.ctrl("u"));
  tui.enter("/move here --yes");
  await expect.poll(() => here.hostPid("c")).toBeDefined();
  tui.enter("home again");
  for (const view of [tui, cli]) await view.waitFor("Answered here.");
  expect(here.read("c.txt")).toBe(`edited here\n${TEXT}changed\nedited there\n`);
  expect([here.has("where.txt"), here.has("out.log"), here.owns("c"), box.owns("c")]).toEqual([
    true,
    true,
    true,
    false,
  ]);
  expect(promptsIn(here.log("c"))).toEqual(["begin", "queued", "by name", "home again"]);

  await tui.waitFor(/Answered here\..*\bready/s);
  tui.enter("/rewind 4 --files --yes");
  await expect.poll(() => [here.has("where.txt"), here.has("ran.txt")]).toEqual([false, false]);
});

test("each failed check has its own message, and changes nothing on either machine", async () => {
  const { here, box, ssh } = await twoMachines();
  workOn(here, box);
  const link = await attach(here, "c");
  await converse(link, "hello");
  const look = () => [here.hostPid("c"), here.work(), here.log("c"), box.work()];
  const refusal = async (target, ...flags) => {
    const before = look();
    const { code, stderr } = await here.run("segue", ["--name", "c", ...flags, "-n", `/move ${target}`]);
    expect(code).not.toBe(0);
    expect(look()).toEqual(before);
    expect(existsSync(box.places.logs) ? readdirSync(box.places.logs) : []).toEqual([]);
    return stderr;
  };
  const there = `box:${box.workspace} --yes`;

  expect(await refusal("box")).toContain("Add --yes");
  expect(await refusal("here --yes")).toContain("c is on this machine already");
  expect(await refusal("nowhere --yes")).toContain("ssh could not reach nowhere");
  box.write(join(box.home, "theirs/notes.txt"), "someone's");
  expect(await refusal("box:theirs --yes")).toContain(`On box: ${box.home}/theirs is not empty`);
  box.write("a.txt", "its own work");
  expect(await refusal(there)).toContain(`${box.workspace} has uncommitted changes of its own: a.txt`);
  box.sh("git checkout -q a.txt");
  box.model.reply({ status: 401 });
  expect(await refusal(there)).toContain("On box: local/mock does not answer");
  box.write(join(box.root, "bin/bwrap"), "#!/bin/sh\necho 'no namespaces' >&2; exit 1\n");
  box.sh("chmod +x ../bin/bwrap");
  expect(await refusal(there, "--approvals", "sandbox")).toContain("On box: The approval mode sandbox cannot be had");
  expect(ssh.clients()).toHaveLength(5);
  expect(await converse(link, "still here")).toEqual({ kind: "done" });
});

test("a script moves to a new folder with attachments and settings but no keys, and a clash keeps it from coming back", async () => {
  const { here, box } = await twoMachines();
  workOn(here);
  here.write(".env", "TOKEN=secret-in-a-file\n");
  const link = await attach(here, "c");
  const { path } = await link.request("attachment/add", { name: "note.txt", base64: btoa("attached text") });
  await converse(link, "hello", { files: [path] });
  await link.submit("/rename A title");
  link.close();
  const config = join(here.folder("c"), "config.toml");
  here.write(
    config,
    readFileSync(config, "utf8").replace(/\[env\]\n?|$/, '\n[env]\nOPENAI_API_KEY = "secret-in-config"\n'),
  );

  box.model.reply("Checked.", "Answered there.");
  const moved = await here.run("segue", ["--name", "c", "-n", "/move box:code/app --yes", "-", "after"]);
  expect(moved).toMatchObject({ code: 0, stdout: expect.stringContaining("Answered there.") });
  const app = join(box.home, "code/app");
  expect(box.sh(`cd ${app}; git status --short --branch`)).toBe(
    "## topic\nM  b.txt\n M c.txt\n D gone.txt\n?? new.txt\n",
  );
  expect(everythingIn(box.folder("c"))).toMatch(/A title/);
  expect(JSON.stringify(box.model.requests.at(-1))).toContain("attached text");
  expect(everythingIn(box.home)).not.toContain("secret-in");

  here.write("new.txt", "mine\n");
  box.write(join(app, "new.txt"), "theirs\n");
  const before = here.work();
  const clash = await here.run("segue", ["--name", "c", "-n", "/move here --yes"]);
  expect(clash.stderr).toContain("new.txt");
  expect([clash.code > 0, here.work(), here.owns("c"), box.owns("c")]).toEqual([true, before, false, true]);

  here.write("new.txt", "new\n");
  expect((await here.run("segue", ["--name", "c", "-n", "/move here --yes"])).code).toBe(0);
  expect(here.read("new.txt")).toBe("theirs\n");
  expect(readFileSync(config, "utf8")).toContain("secret-in-config");
});

test("with no folder named, work goes to its like under the far home, also from a worktree and a conversation's own folder", async () => {
  const { here, box } = await twoMachines();
  here.write(join(here.home, "code/app/a.txt"), TEXT);
  here.sh("cd ../home/code/app; git init -q; git add .; git commit -qm first");
  const run = async (name, ...args) => {
    const { code, stderr } = await here.run("segue", ["--name", name, "-n", ...args], {
      cwd: join(here.home, "code/app"),
    });
    expect(code, stderr).toBe(0);
  };
  const thereAndBack = ["!echo here > f", "-", "/move box --yes", "-", "!pwd >> f", "-", "/move here --yes"];

  await run("tree", "--worktree", ...thereAndBack, "-", "/merge --yes");
  expect(here.read("../home/code/app/f")).toBe(`here\n${box.home}/code/app\n`);
  expect(existsSync(join(box.folder("tree"), "segue-worktree.json"))).toBe(false);
  expect(existsSync(join(here.folder("tree"), "segue-worktree.json"))).toBe(true);

  await run("own", "-w", "@log", ...thereAndBack);
  expect(readFileSync(join(here.folder("own"), "workspace/f"), "utf8")).toBe(`here\n${box.folder("own")}/workspace\n`);
});

test("a terminal walks into a subagent that stayed behind, and back to its parent", async () => {
  const { here, box } = await twoMachines();
  here.model.reply({ calls: [{ name: "subagent", input: { task: "look" } }] }, "Seen here.", "Delegated.");
  const tui = openTerminal(here, "segue-tui", ["--name", "c", "delegate", "-", `/move box:${box.workspace} --yes`]);
  await tui.waitFor("You are on box now");
  tui.type("\x1b[1;3B");
  await tui.waitFor(/back to c[\s\S]*Seen here/);
  expect(tui.screen()).not.toContain("on box");
  tui.type("\x1b[1;3A");
  await tui.waitFor(/Delegated[\s\S]*on box/);
});

browserTest(
  "a page at a phone's width asks, moves in the middle of a reply, and follows over a reload",
  async ({ page }) => {
    const { here, box } = await twoMachines();
    workOn(here, box);
    const held = gate();
    here.model.reply({ text: ["Begun here. ", held, "Ended here."] });
    box.model.reply("Checked.", "Answered there.");
    const link = await attach(here, "c");
    await link.submit("hello");
    link.close();
    const server = await startServer(here);
    await page.goto(`${server.url}/chat/c#userToken=${server.token}`);
    const send = async (text) => {
      await page.getByRole("textbox", { name: "Message" }).fill(text);
      await page.keyboard.press("Enter");
    };
    await page.getByText("Begun here.").waitFor();
    await send(`/move box:${box.workspace}`);
    await page.getByRole("button", { name: "Yes, move" }).dblclick();
    await page.getByText("Moving to box at the next step").waitFor();
    held.open();
    await page.locator(".chat-title").getByText("box:").waitFor();
    await page.reload();
    await send("there?");
    await page.getByText("Answered there.").waitFor();
    expect(said(box.log("c")).slice(0, 3)).toEqual([
      "user: hello",
      "assistant: Begun here. Ended here.",
      "user: there?",
    ]);
    expect(box.work()).toBe(here.work());
  },
  { viewport: { width: 390, height: 800 } },
);
