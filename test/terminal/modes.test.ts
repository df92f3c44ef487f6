import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fetchThroughProxy, needsSandbox, serve } from "../sandbox/support.ts";
import { keys } from "../support/pty.ts";
import { promptsIn, shellCall } from "../support/world.ts";
import { KINDS, openTalk } from "./open.ts";

needsSandbox();

/** The mode is on the last row: in the TUI's status bar, and under the CLI's prompt. */
const showsMode = (terminal, label) => expect.poll(() => terminal.screen().split("\n").at(-1)).toContain(label);

test.each(KINDS)("Shift+Tab goes through the modes in the %s, and a mode shows after a swap", async (kind) => {
  const { terminal } = await openTalk(kind);
  for (const label of ["sandbox", "plan", "auto-approve"]) {
    terminal.type("\x1b[Z");
    await showsMode(terminal, label);
  }
  terminal.type(keys.f2);
  await expect.poll(terminal.isAltScreen).toBe(kind === "cli");
  await showsMode(terminal, "auto-approve");
});

test.each(KINDS)("the %s offers the sandbox, runs the call in it, and asks about a new host", async (kind) => {
  const { model, terminal } = await openTalk(kind);
  const site = await serve();
  model.reply(shellCall(fetchThroughProxy(`${site.url}/page`)), "Fetched.");
  terminal.enter("go");
  await terminal.waitFor("s use the sandbox from now on");
  terminal.type("s");
  await terminal.waitFor(`a always allow ${site.host}`);
  expect([terminal.text(), site.seen]).toEqual([expect.stringContaining(`Let the sandbox reach ${site.host}?`), []]);
  terminal.type("p");
  await terminal.waitFor("Fetched.");
  expect(site.seen).toEqual(["/page"]);
  terminal.enter("/approvals");
  await terminal.waitFor(new RegExp(`1 +network ${site.host} +this project`));
});

test.each(KINDS)("a plan is sent back, edited and accepted in the %s", async (kind) => {
  const { model, sandbox, terminal } = await openTalk(kind, { args: ["--approvals", "plan"] });
  model.reply("Plan A.", "Plan B.", shellCall("touch done"), "Carried out.");
  const choose = async (key) => {
    await terminal.waitFor("accept or edit the plan");
    terminal.enter();
    await terminal.waitFor("Yes, in the sandbox");
    terminal.enter(key);
  };
  terminal.enter("think");
  await choose("b");
  await terminal.waitFor("What should change");
  terminal.enter("shorter");
  await terminal.waitFor("Plan B.");
  await choose("e");
  await terminal.waitFor("Edit the plan");
  terminal.enter(" Test it.");
  await terminal.waitFor("Edited the plan");
  await choose("1");
  await terminal.waitFor("Carried out.");
  await showsMode(terminal, "sandbox");
  expect(promptsIn(sandbox.log("talk")).slice(0, 2)).toEqual(["think", "Change the plan: shorter"]);
  expect(model.requests[2].texts).toContain("Plan B. Test it.");
  expect(existsSync(join(sandbox.workspace, "done"))).toBe(true);
});

test("leaving the sandbox says that its jobs will end", async () => {
  const { model, terminal } = await openTalk("cli", { args: ["--approvals", "sandbox"] });
  model.reply(shellCall("bg sleep 600"), "Started.");
  terminal.enter("go");
  await terminal.waitFor("Started.");
  terminal.enter("/approvals ask");
  await terminal.waitFor("Jobs that were started in sandbox mode end at the next command");
});
