import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_DRAFT } from "../../src/protocol/state.ts";
import { Keyboard } from "../../src/views/terminal/device/keyboard.ts";
import { fieldFrame } from "../../src/views/terminal/draw/field.ts";
import { Composer } from "../../src/views/terminal/input/composer.ts";
import { plainText } from "../../src/views/terminal/text/line.ts";
import { keys } from "../support/pty.ts";
import { attach } from "../support/view.ts";
import { promptsIn } from "../support/world.ts";
import { openTalk } from "./open.ts";

const LOG = Array.from({ length: 30 }, (_, at) => `\tline ${at}`).join("\n");
const LABEL = "[pasted 30 lines]";
const paste = keys.paste(LOG);

function composed(...presses) {
  const link = { state: { draft: NO_DRAFT }, status: { kind: "resting" }, subscribe: () => () => {} };
  const composer = new Composer(link, { read: () => ["earlier"] }, () => {});
  const keyboard = new Keyboard(false, () => {});
  keyboard.onKey = (key) => composer.handle(key);
  for (const press of presses) keyboard.feed(press);
  return composer;
}

const shown = ({ editor }) => fieldFrame({ editor }, 80, 5).lines.map(plainText).join("\n").slice(2);

test.each([
  ["is one line among what is typed", ["see ", paste, " ok"], `see ${LABEL} ok`],
  ["is passed by one arrow", [paste, keys.left, "a", keys.right, "b"], `a${LABEL}b`],
  ["is erased whole", ["a", paste, keys.backspace], "a"],
  ["is erased whole with its word", ["a ", paste, keys.ctrl("w")], "a "],
  ["comes back folded with Ctrl+_", [paste, keys.backspace, "\x1f"], LABEL],
  ["is still folded after a look at earlier input", [paste, keys.up, keys.down], LABEL],
  ["may stand before another", [paste, keys.ctrl("a"), paste, "-"], `${LABEL}-${LABEL}`],
])("a long paste %s", (_, presses, line) => {
  const composer = composed(...presses);
  expect([shown(composer), composer.text]).toEqual([line, line.replaceAll(LABEL, LOG)]);
});

test("a short paste is not folded, and one long line is", () => {
  expect(shown(composed(keys.paste("a\nb")))).toBe("a\n  b");
  expect(shown(composed(keys.paste("x".repeat(1500))))).toBe("[pasted 1,500 characters]");
});

test("another view's change keeps a fold, unless it is inside it", () => {
  const composer = composed("a ", paste);
  composer.editor.set(`more a ${LOG}`);
  expect(shown(composer)).toBe(`more a ${LABEL}`);
  composer.editor.set(composer.text.replace("line 7", "seven"));
  expect(shown(composer)).toContain("line 29");
});

test("whatever is typed, each label stands for the whole paste and nothing else is hidden", () => {
  const moves = [keys.left, keys.right, keys.down, keys.alt("b"), keys.alt("f"), keys.ctrl("a")];
  const changes = [paste, "x ", keys.backspace, keys.ctrl("w"), keys.ctrl("k"), keys.alt("d"), keys.alt("\r"), "\x1f"];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...moves, ...changes), { maxLength: 30, size: "max" }), (presses) => {
      const { editor } = composed(...presses);
      expect(editor.shown().text).toBe(editor.text.replaceAll(LOG, LABEL));
    }),
  );
});

test("a folded paste is whole in the shared draft and in the prompt, and Tab unfolds it", async () => {
  const { sandbox, terminal } = await openTalk("tui");
  const tab = await attach(sandbox, "talk", { kind: "web" });
  terminal.type(`why? ${paste}`);
  await terminal.waitFor(`> why? ${LABEL}`);
  await expect.poll(() => tab.state.draft.text).toBe(`why? ${LOG}`);
  terminal.enter();
  await expect.poll(() => promptsIn(sandbox.log("talk"))).toEqual([`why? ${LOG}`]);
  terminal.type(keys.paste(`${LOG} again`) + keys.tab);
  await terminal.waitFor("line 29 again");
});
