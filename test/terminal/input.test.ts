import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { inputHistory } from "../../src/client/input-history.ts";
import { NO_DRAFT } from "../../src/protocol/state.ts";
import { Keyboard } from "../../src/views/terminal/device/keyboard.ts";
import { fieldFrame } from "../../src/views/terminal/draw/field.ts";
import { Composer } from "../../src/views/terminal/input/composer.ts";
import { Controls } from "../../src/views/terminal/input/controls.ts";
import { Editor } from "../../src/views/terminal/input/editor.ts";
import { lineWidth } from "../../src/views/terminal/text/line.ts";
import { keys } from "../support/pty.ts";

function keyboardInto(onKey) {
  const keyboard = new Keyboard(false, () => {});
  keyboard.early = false;
  keyboard.onKey = onKey;
  return keyboard;
}

function edited(input) {
  const editor = new Editor();
  keyboardInto((key) => editor.handle(key)).feed(input);
  return editor.text;
}

test.each([
  ["Backspace takes a whole emoji", `a👩‍👩‍👧${keys.backspace}`, "a"],
  ["Ctrl+W takes a word", `one two/three${keys.ctrl("w")}`, "one "],
  ["Ctrl+A and Ctrl+K stay on their line", `one\ntwo${keys.ctrl("a")}${keys.ctrl("k")}x`, "one\nx"],
  ["Up keeps the column", `漢字漢\nab${keys.up}x`, "漢x字漢\nab"],
  ["Alt+Enter begins a line", `a${keys.alt("\r")}b`, "a\nb"],
  ["Ctrl+_ brings back what was erased", `keep${keys.ctrl("u")}\x1f`, "keep"],
  ["a paste keeps tabs, spaces and escapes", keys.paste(" a\tb\r\n\x1b[A\r"), " a\tb\n\x1b[A\n"],
])("in the editor, %s", (_, input, text) => expect(edited(input)).toBe(text));

test("whatever is typed, the field fits and the cursor is inside it", () => {
  const presses = ["word ", " ", "漢", "🇸🇪", "\n", keys.paste("\t\x07"), keys.left, keys.up, keys.down, keys.backspace];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...presses), { maxLength: 80, size: "max" }), (typed) => {
      const editor = new Editor();
      const keyboard = keyboardInto((key) => editor.handle(key));
      for (const press of typed) {
        keyboard.feed(press);
        const { lines, cursor } = fieldFrame({ editor }, 16, 3);
        expect(Math.max(cursor.column + 1, ...lines.map(lineWidth))).toBeLessThanOrEqual(16);
        expect(lines[cursor.row]).toBeDefined();
      }
    }),
    { numRuns: 30 },
  );
});

test("the input history is read and written in prompt_toolkit's format", () => {
  const data = mkdtempSync(join(tmpdir(), "segue-test-"));
  onTestFinished(() => rmSync(data, { recursive: true }));
  const history = inputHistory({ data });
  expect(history.read()).toEqual([]);
  writeFileSync(join(data, "history.pt"), "\ufeff\r\n# 2026-01-01 10:00:00.000001\r\n+from\r\n+gptme\r\n");
  history.add("+one\n\n# two");
  expect(history.read()).toEqual(["from\ngptme", "+one\n\n# two"]);
  expect(readFileSync(join(data, "history.pt"), "utf8")).toMatch(/\n# [\d :.-]+\n\+\+one\n\+\n\+# two\n$/);
});

/** Controls on a link with no host, and a clock that the test moves. */
function controlsWith(draft = "") {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const answers = [];
  const sent = [];
  const link = {
    state: {
      approvals: [],
      draft: { ...NO_DRAFT, text: draft, id: "d", revision: "1" },
      queue: { prompts: [] },
      permissions: { mode: "ask" },
    },
    status: { kind: "resting" },
    pending: [],
    subscribe: () => () => {},
    async request(_, { answer }) {
      answers.push(answer.kind);
      link.state.approvals = [];
    },
  };
  const composer = new Composer(link, { read: () => [], add() {} }, () => {});
  const controls = new Controls(link, composer, {
    send: (text) => sent.push(text),
    isLively: () => false,
    holdKeysFor() {},
    redraw() {},
  });
  const keyboard = keyboardInto((key) => controls.handle(key));
  const raise = () => {
    link.state.approvals = [{ id: "1", call: { tool: "shell" }, preview: {}, grant: { tool: "shell" } }];
  };
  const press = (...presses) => {
    for (const input of presses) keyboard.feed(input);
  };
  return { answers, sent, composer, controls, keyboard, raise, press };
}

test("keys go on to the draft when an approval appears mid-word, until the user pauses", () => {
  const { answers, composer, raise, press } = controlsWith();
  press("a", "n");
  raise();
  press("y", " ", "y");
  expect([answers, composer.text]).toEqual([[], "any y"]);
  vi.advanceTimersByTime(1500);
  press("y");
  expect([answers, composer.text]).toEqual([["yes"], "any y"]);
});

test("a restored draft does not block y, and a stray Enter does not send it", () => {
  const { answers, sent, composer, raise, press } = controlsWith("from before");
  raise();
  press("y\r");
  expect([answers, sent, composer.text]).toEqual([["yes"], [], "from before"]);
});

test("Enter, a paste, a burst, type-ahead and a half-typed command answer no approval", () => {
  const { answers, sent, composer, keyboard, raise, press } = controlsWith();
  raise();
  press("\r", keys.paste("y"), "\r", "yesterday\r", "/");
  vi.advanceTimersByTime(5000);
  press("n", "e", "w", "\r");
  keyboard.early = true;
  press("y");
  expect([answers, sent, composer.text]).toEqual([[], ["y", "yesterday", "/new"], "y"]);
});

test("a word that begins with a grants nothing, and a alone does", () => {
  const { answers, composer, raise, press } = controlsWith();
  raise();
  press("a");
  vi.advanceTimersByTime(150);
  press("n", "d");
  vi.advanceTimersByTime(2000);
  expect([answers, composer.text]).toEqual([[], "and"]);
  press("a");
  vi.advanceTimersByTime(500);
  expect(answers).toEqual(["always"]);
});

test.each([
  ["Enter takes the first choice", "\r", "yes", []],
  ["a key answers", "n\r", "no", []],
  ["a number answers", "2\r", "no", []],
  ["arrows answer", `${keys.down}\r`, "no", []],
  ["a prompt that begins with a key is sent whole", "now fix it\r", null, ["now fix it"]],
  ["a command is run", "/restart tui\r", null, ["/restart tui"]],
  ["Ctrl+C dismisses it", keys.ctrl("c"), null, []],
])("at a question, %s", async (_, input, answer, prompts) => {
  const { controls, sent, composer, press } = controlsWith();
  const choices = ["yes", "no"].map((value) => ({ value, label: value, key: value[0] }));
  const answered = controls.ask({ kind: "choice", text: "Go on?", choices }, new AbortController().signal);
  press(...input.split(/(?<=[a-z0-9])/));
  expect([await answered, sent, composer.text]).toEqual([answer, prompts, ""]);
});
