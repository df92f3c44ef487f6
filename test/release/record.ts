// Runs the built programs, and keeps all that they store as a fixture:
// SEGUE_TEST_RELEASE=release-2 npx vitest run --config test/release/vitest.config.ts
import { appendFileSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { twoMachines } from "../machines/support.ts";
import { skillText } from "../skills/support.ts";
import { delegates, onlyLive, saves } from "../subagents/support.ts";
import { gate } from "../support/model-server.ts";
import { dist, fixtures, isAlive } from "../support/sandbox.ts";
import { joinBySsh } from "../support/ssh.ts";
import { attach, converse, nextApproval } from "../support/view.ts";
import { shellCall } from "../support/world.ts";
import { PLAN } from "../todo/support.ts";
import { PNG } from "../web/page.ts";
import { pack } from "./archive.ts";

const AUTO = { settings: { approvalMode: "auto" } };

async function segue(machine, id, ...args) {
  const { code, stderr } = await machine.run("segue", ["-n", "--name", id, ...args]);
  expect(code, stderr).toBe(0);
  await onlyLive(machine);
}

async function stop(machine, view) {
  await view.request("host/stop", { reason: "stop" });
  view.close();
  await onlyLive(machine);
}

async function kill(machine, view) {
  const pid = machine.hostPid(view.state.id);
  view.close();
  process.kill(pid, "SIGKILL");
  await expect.poll(() => isAlive(pid)).toBe(false);
}

/** Todos, a skill, an upload, a grant, long output, named points, a subagent, a rewind and a damaged line. */
async function recordMain(here) {
  const view = await attach(here, "main");
  const upload = await view.request("attachment/add", { name: "dot.png", base64: PNG });
  here.model.reply(PLAN, saves("notes.txt", "first\n"), "Planned.");
  const planned = converse(view, "/tidy the notes", { files: [upload.path] });
  const answer = { kind: "always", forProject: true };
  await view.request("approval/answer", { id: (await nextApproval(view)).id, answer });
  await planned;
  for (const line of ["/checkpoint create planned", "/backtrack mark early", "/approvals auto"])
    await view.submit(line);

  here.model.reply(
    shellCall("echo second >> a.txt; yes 'the same line' | head -20000"),
    saves("../outside.txt", "out\n"),
  );
  here.model.reply(delegates("helper"), saves("helped.txt", "helped\n"), "Helped.", "Changed.");
  await converse(view, "change");
  here.model.reply(saves("regret.txt", "regretted\n"), "Regretted.");
  await converse(view, "regret");
  await view.submit("/rewind 1 --yes");
  await stop(here, view);
  appendFileSync(join(here.folder("main"), "conversation.jsonl"), '{"role": "us');
  await segue(here, "main", "/rename All sorts");
}

/** Unmerged work in a worktree, and a host that was killed during a call. */
async function recordWorktree(here) {
  here.model.reply(saves("tree.txt", "in the worktree\n"), "Saved.");
  await segue(here, "tree", "--worktree", "branch off");
  const view = await attach(here, "tree", AUTO);
  here.model.reply(shellCall("echo half > half.txt; echo beg''un; sleep 600"));
  await view.submit("be cut off");
  await expect.poll(() => here.saved("tree")).toContain("begun");
  await kill(here, view);
}

/** An undo of a log over 1 MB, and a host that was killed during a reply, with a long draft and a queue. */
async function recordLong(here) {
  const open = () => attach(here, "long", { env: { GPTME_CONTEXT_LENGTH: "9000000" } });
  const first = await open();
  here.model.reply({ reasoning: "long ".repeat(220_000), text: "Thought." });
  await converse(first, "think");
  await stop(here, first);
  const view = await open();
  here.model.reply("Undone.");
  await converse(view, "to be undone");
  await view.submit("/undo 2");
  const held = gate();
  here.model.reply({ text: ["The first", held, " words", gate()] });
  await view.submit("be cut off");
  await view.submit("queued");
  await replaceDraft(view, "draft ".repeat(12_000));
  const stored = (name) => readFileSync(join(here.folder("long"), name), "utf8");
  await expect.poll(() => stored("segue.json")).toContain("draft draft");
  held.open();
  await expect.poll(() => stored("segue-progress.jsonl")).toContain(" words");
  await kill(here, view);
}

/** One conversation leaves. Another arrives, by a build with no host, so that none has opened it yet. */
async function recordMoves(here, box) {
  await segue(here, "gone", "-w", "@log", "!echo left > left.txt", "-", "/move box:gone --yes");
  await box.run("segue", ["stop", "--all"]);

  const hostless = join(box.root, "hostless");
  cpSync(dist, hostless, { recursive: true });
  rmSync(join(hostless, "segue-host.cjs"));
  joinBySsh(box, here, join(hostless, "segue-link.cjs"));
  box.model.reply(saves("brought.txt", "brought\n"), "Packed.");
  await box.run("segue", ["-n", "--name", "arrived", "pack", "-", "/move box:arrived --yes"]);
  expect(existsSync(join(here.folder("arrived"), "segue-arrival.json"))).toBe(true);
}

test("record what this build stores", async () => {
  if (!process.env.SEGUE_TEST_RELEASE) throw new Error("Set SEGUE_TEST_RELEASE to the name of the new fixture.");
  const file = join(fixtures, process.env.SEGUE_TEST_RELEASE, "files.json");
  if (existsSync(file)) throw new Error(`${file} is what a release stored, and is never made again.`);

  const { here, box } = await twoMachines();
  here.write("a.txt", "first\n");
  here.write(".agents/skills/tidy/SKILL.md", skillText("tidy"));
  here.sh("git init -q --template=; git add .; git commit -qm first");
  await recordMain(here);
  await recordWorktree(here);
  await recordLong(here);
  await recordMoves(here, box);

  const scrub = (text) =>
    text.replaceAll(box.root, "/example/of/another/pc").replace(new RegExp(`\\b${hostname()}\\b`, "g"), "pc");
  const entries = pack(here.root, (path) => /^(work|outside|home\/(\.local|arrived))\b/.test(path), scrub);
  const lines = Object.entries(entries).map((pair) => pair.map((part) => JSON.stringify(part)).join(": "));
  mkdirSync(join(file, ".."), { recursive: true });
  writeFileSync(file, `{\n${lines.join(",\n")}\n}\n`);
});
