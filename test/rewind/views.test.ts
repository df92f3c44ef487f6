import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { browserTest } from "../support/browser.ts";
import { promptsIn, shellCall } from "../support/world.ts";
import { KINDS, openTalk } from "../terminal/open.ts";
import { openWeb } from "../web/page.ts";
import { needsGit } from "./support.ts";

needsGit();

const present = ({ workspace }) => ["a", "b"].filter((name) => existsSync(join(workspace, name)));
const work = () => [shellCall("seq 3 > a; echo beta > b"), "Done."];

test.each(KINDS)(
  "in the %s a turn's line opens its diff, and one file and then the turn are taken back",
  async (kind) => {
    const { model, sandbox, terminal } = await openTalk(kind, { args: ["-y"], rows: 40 });
    model.reply(...work());
    terminal.enter("make them");
    await terminal.waitFor("2 files +4 -0");
    const row =
      terminal
        .screen()
        .split("\n")
        .findIndex((line) => line.includes("2 files +4")) + 1;
    terminal.type(kind === "tui" ? `\x1b[<0;5;${row}M\x1b[<0;5;${row}m` : "/diff 1\r");
    await terminal.waitFor(/b \+1 -0\n.*beta/);

    terminal.enter("/rewind --file");
    await terminal.waitFor("which file?");
    terminal.enter("2");
    await terminal.waitFor("delete b");
    terminal.enter("y");
    await terminal.waitFor("/rewind undo reverses this");
    expect(present(sandbox)).toEqual(["a"]);

    terminal.enter("/rewind");
    await terminal.waitFor("make them  (a)");
    terminal.enter();
    await terminal.waitFor("put the prompt in the composer");
    // The second Enter must not send the prompt that comes back.
    terminal.enter("y");
    terminal.enter();
    await expect.poll(() => [present(sandbox), promptsIn(sandbox.log("talk"))]).toEqual([[], []]);
    await terminal.waitFor(/Done: go back.*> make them/s);
    terminal.enter(" again");
    await terminal.waitFor("Echo: make them again");
  },
);

browserTest(
  "on a phone a turn's line opens its diff, a file is taken back, Edit offers the files, and Rewind returns the prompt",
  async ({ page }) => {
    const web = await openWeb(page);
    const { model, sandbox } = web;
    await web.open("c");
    await web.send("/approvals auto");
    await web.shows("Approvals: auto");
    model.reply(...work(), ...work());
    await web.send("make them");
    await web.button("2 files +4 -0").click();
    await web.shows("beta");
    await web.button("Take back b").click();
    await web.button("Yes, do it").click();
    await expect.poll(() => present(sandbox)).toEqual(["a"]);

    await web.button("Edit prompt").click();
    await page.getByRole("textbox", { name: /Edit your prompt/ }).fill("make them better");
    await web.button("Save").click();
    await web.shows("delete a");
    await web.button("Take them back too").click();
    await web.button("2 files +4 -0").waitFor();
    await web.idle();

    await web.button("Rewind").dblclick();
    // With the clock stopped, the second Enter comes at once after the first.
    await page.clock.setFixedTime(Date.now());
    await web.button("Yes, do it").press("Enter");
    await expect.poll(() => web.composer.inputValue()).toBe("make them better");
    await web.composer.press("Enter");
    expect(await web.composer.inputValue()).toBe("make them better");
    await web.shows("/rewind undo reverses this");
    await expect.poll(() => [present(sandbox), promptsIn(sandbox.log("c")), web.errors]).toEqual([[], [], []]);
  },
  { viewport: { width: 390, height: 800 } },
);
