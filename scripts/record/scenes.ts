import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { twoMachines } from "../../test/machines/support.ts";
import { gate } from "../../test/support/model-server.ts";
import { openTerminal } from "../../test/support/pty.ts";
import { createWorld, shellCall } from "../../test/support/world.ts";
import { BACKGROUND, rowsOf, toSvg } from "./svg.ts";

const SIZE = { cols: 96, rows: 26 };
const PROMPT = "The total is wrong for more than one of an item. Fix it.";
const WRONG = "  return items.reduce((sum, item) => sum + item.price, 0);";
const RIGHT = "  return items.reduce((sum, item) => sum + item.price * item.count, 0);";
const CHECK = `import { total } from "./cart.mjs";
const got = total([{ price: 4, count: 3 }]);
console.log(got === 12 ? "ok" : \`total: expected 12, got \${got}\`);
process.exitCode = got === 12 ? 0 : 1;\n`;

const call = (name, input) => ({ calls: [{ name, input }] });
const patch = call("patch", {
  path: "cart.mjs",
  patch: `<<<<<<< ORIGINAL\n${WRONG}\n=======\n${RIGHT}\n>>>>>>> UPDATED`,
});

/** The TUI in `~/cart`, a project with one fault. */
async function openCart(sandbox, ...flags) {
  const cwd = join(sandbox.home, "cart");
  sandbox.write(join(cwd, "cart.mjs"), `export function total(items) {\n${WRONG}\n}\n`);
  sandbox.write(join(cwd, "check.mjs"), CHECK);
  const options = { ...SIZE, cwd, env: { TOOL_FORMAT: "tool" } };
  const terminal = openTerminal(sandbox, "segue-tui", ["--name", "fix-total", ...flags], options);
  terminal.emulator.parser.registerOscHandler(11, () => {
    terminal.type(`\x1b]11;rgb:${BACKGROUND.slice(1).match(/../g).join("/")}\x07`);
    return true;
  });
  await terminal.waitFor("ready");
  terminal.enter("/rename Fix the cart's total");
  await terminal.waitFor("fix-total  Fix the cart's total");
  terminal.enter("/clear");
  await terminal.waitForGone("/rename");
  return terminal;
}

function save(name, frames) {
  const svg = toSvg(frames, SIZE.cols, "Segue in a terminal");
  expect(svg, "a scratch path is on the screen").not.toContain("segue-test-");
  writeFileSync(join(import.meta.dirname, "../../docs/images", name), svg);
}

test("tui.svg: an approval, with a prompt in the queue", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(
    { reasoning: "Run the check first, then read what it covers.", ...shellCall("node check.mjs") },
    call("read", { path: "cart.mjs" }),
    { text: "`total` adds each **price** once and ignores `count`, so three items at 4 come to 4.", ...patch },
  );
  const terminal = await openCart(sandbox);
  terminal.enter(PROMPT);
  await terminal.waitFor("Allow shell");
  terminal.type("y");
  await terminal.waitFor("Allow patch");
  terminal.enter("then add a check for an empty cart");
  await terminal.waitFor("queued:");
  save("tui.svg", [{ rows: rowsOf(terminal.emulator) }]);
});

test("tour.svg: walk away, take back, move", async () => {
  const { here, box } = await twoMachines();
  const terminal = await openCart(here, "--approvals", "sandbox");
  const frames = [];
  let caption = "";
  const hold = async (text, seconds) => {
    await terminal.waitFor(text);
    frames.push({ rows: rowsOf(terminal.emulator), caption, seconds });
  };
  const say = async (line, before = "") => {
    let typed = before;
    for (const word of line.match(/\s*\S+/g)) {
      terminal.type(word);
      typed += word;
      await hold(typed, 0.16);
    }
    await hold(typed, 0.7);
    terminal.enter();
  };
  /** Has the model's next step wait until the returned function is called. */
  const pause = (model, step) => {
    const { open, opened } = gate();
    model.reply(() => opened.then(() => step));
    return open;
  };

  caption = "Walk away. In its sandbox, the agent needs no approvals.";
  here.model.reply(shellCall("node check.mjs"));
  const goWrong = pause(here.model, { text: "The check is too strict.", ...shellCall("rm check.mjs") });
  here.model.reply("Nothing fails now.");
  await say(PROMPT);
  await hold("Return code", 1.5);
  goWrong();
  await hold("1 file +0 -4", 3);

  caption = "Take it back. /rewind reverses what the agent did, by any tool or command.";
  await say("/rewind 1");
  await hold("Yes, do it", 3);
  terminal.enter("y");
  await terminal.waitForGone("Nothing fails now.");
  await hold("/rewind undo reverses", 2);
  const goOn = pause(here.model, { text: "`total` ignores each item's `count`.", ...patch });
  await say(" Keep the check.", PROMPT);

  caption = "Move. /move takes the conversation and its files to another machine, mid-turn.";
  box.model.reply("OK", shellCall("node check.mjs"), "The total counts every item now, and the check passes.");
  await say("/move box");
  await hold("Travels", 3.5);
  terminal.enter("y");
  await hold("at the next step", 1.2);
  goOn();
  await terminal.waitFor("the check passes");
  await hold("ready", 4);

  caption = "Switch. /restart cli, tui or web shows the same live conversation.";
  await say("/restart cli");
  await expect.poll(() => terminal.isAltScreen()).toBe(false);
  await hold("the check passes", 4);
  save("tour.svg", frames);
});
