import { expect, test } from "vitest";
import { keys } from "../support/pty.ts";
import { promptsIn } from "../support/world.ts";
import { KINDS, openTalk } from "./open.ts";

test("Tab after an @ takes the best of several matches", async () => {
  const { sandbox, terminal } = await openTalk("tui");
  for (const name of ["src/cart.js", "chart.md"]) sandbox.write(name, "x");
  terminal.type("see @cart");
  await terminal.waitFor("chart.md");
  terminal.type(keys.tab);
  await terminal.waitFor("see @src/cart.js");
});

test.each(KINDS)(
  "the %s shows what a prompt will attach, and a file that is left out stays so across a swap",
  async (kind) => {
    const { sandbox, terminal } = await openTalk(kind);
    sandbox.write("big.log", "x".repeat(97_000));
    sandbox.write("docs/my notes.md", "milk");
    terminal.type("see big.log @gone.txt ");
    await terminal.waitFor("attaches big.log");
    terminal.type("@mynot");
    if (kind === "tui") await terminal.waitFor("docs/my notes.md");
    terminal.type(keys.tab);
    await terminal.waitFor(/attaches big.log 97 KB.*\n.*not attached: gone.txt.*\n.*attaches docs\/my notes.md 4 B/);
    terminal.type(keys.ctrl("t"));
    await terminal.waitFor("leave out, or put back");
    terminal.type(" ");
    await terminal.waitFor("left out: big.log");
    terminal.type(keys.enter);
    await terminal.waitForGone("leave out, or put back");
    terminal.type(keys.f2);
    await expect.poll(terminal.isAltScreen).toBe(kind === "cli");
    await terminal.waitFor("left out: big.log");
    terminal.enter();
    await expect
      .poll(() => promptsIn(sandbox.log("talk")))
      .toEqual([
        expect.stringMatching(/^see big.log @gone.txt @docs\/my\\ notes.md\s+````docs\/my notes.md\nmilk\n````$/),
      ]);
    await terminal.waitFor("+ my notes.md");
  },
);
