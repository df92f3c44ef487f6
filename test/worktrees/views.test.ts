import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { needsGit } from "../rewind/support.ts";
import { browserTest } from "../support/browser.ts";
import { openTerminal } from "../support/pty.ts";
import { shellCall } from "../support/world.ts";
import { KINDS, PROGRAMS } from "../terminal/open.ts";
import { openWeb } from "../web/page.ts";
import { createRepository, makeRepository, worktreeOf } from "./support.ts";

needsGit();

test.each(KINDS)(
  "the %s shows the branch, outlasts a kill, has a conflict resolved, merges and deletes",
  async (kind) => {
    const { model, sandbox, main } = await createRepository({
      "a.txt": "one\n",
      "gptme.toml": '[plugin.segue]\nworktree_setup = "echo theirs > a.txt"\n',
    });
    const terminal = openTerminal(sandbox, PROGRAMS[kind], ["--worktree", "--name", "fix", "-y"], { rows: 50 });
    const answer = async (question, key) => {
      await terminal.waitFor(question);
      terminal.enter(key);
      await terminal.waitForGone("Yes, ");
    };
    await terminal.waitFor("work on fix");
    await answer("in a new worktree, run: echo theirs", "y");
    terminal.enter("go");
    await terminal.waitFor("Echo: go");
    await terminal.waitForGone("Esc interrupts");
    process.kill(sandbox.hostPid("fix"), "SIGKILL");
    await terminal.waitFor("Reconnected.");

    main.write("a.txt", "mine\n");
    model.reply(shellCall("grep -q '^>>>>>>> checkout' a.txt && echo both > a.txt"), "Resolved.");
    terminal.enter("/merge");
    await answer(/a.txt conflicts.*Have the agent resolve/s, "y");
    await terminal.waitFor(/Resolved\..*1 file \+1/s);
    expect(main.read("a.txt")).toBe("mine\n");
    terminal.enter("/merge");
    await answer(/a.txt \+1 -1\n.*mine\n.*both.*Merge 1 file \+1 -1 into/s, "y");
    await terminal.waitFor("Merged 1 file");
    expect(main.read("a.txt")).toBe("both\n");

    const side = worktreeOf(sandbox, "fix");
    side.write("late.txt", "late\n");
    terminal.enter("/delete");
    await terminal.waitFor("and its folder for good?");
    terminal.enter("y");
    await answer("unmerged work in 1 file (late.txt)", "y");
    await terminal.waitFor("Deleted fix");
    expect([existsSync(side.root), main.git("branch")]).toEqual([false, "* main\n"]);
  },
);

browserTest(
  "on a phone the home page begins a conversation in a worktree, which outlasts a kill, is merged and is deleted",
  async ({ page }) => {
    const web = await openWeb(page);
    const { sandbox } = web;
    const choose = async (item) => {
      await web.button("More").click();
      await page.getByRole("button", { name: item }).click();
    };
    await web.visit("/");
    await page.getByLabel("Work in a new git worktree").check();
    await web.send("hello");
    await web.shows("A worktree needs a git repository");
    const main = makeRepository(sandbox, { "a.txt": "one\n" });
    await web.button("Start").click();
    await web.shows("Echo: hello");
    await web.idle();
    const id = page.url().split("/").at(-1);
    await web.shows(`work on ${id}`);
    const killed = sandbox.hostPid(id);
    process.kill(killed, "SIGKILL");
    await expect.poll(() => sandbox.hostPid(id) ?? killed).not.toBe(killed);

    const side = worktreeOf(sandbox, id);
    side.write("a.txt", "from the worktree\n");
    await choose("Merge the worktree");
    await page.getByLabel("Question").getByText("from the worktree").waitFor();
    await web.button("Yes, merge").click();
    await web.shows("Merged 1 file");
    expect(main.read("a.txt")).toBe("from the worktree\n");

    side.write("late.txt", "late\n");
    await choose("Delete");
    await web.button("Yes, delete it").click();
    await web.shows("unmerged work in 1 file (late.txt)");
    await web.button("Yes, lose it").click();
    await expect.poll(() => [existsSync(side.root), main.git("branch")]).toEqual([false, "* main\n"]);
  },
  { viewport: { width: 390, height: 800 } },
);
