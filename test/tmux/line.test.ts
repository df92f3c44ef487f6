import headless from "@xterm/headless";
import { expect, test, vi } from "vitest";
import { Refusal } from "../../src/protocol/refusal.ts";
import { TerminalLine } from "../../src/protocol/terminal/line.ts";
import { paint } from "../../src/protocol/terminal/paint.ts";
import { keystrokesIn } from "../../src/tools/tmux/keystrokes.ts";

test("of a frame's escape codes only styles reach the screen", () => {
  const rows = ["\x1b[31mred\x1b]52;c;eA==\x07\x1b]8;;file:x\x1b\\\x1b[6n\x9b6n\x1bPq\x07"];
  const codes = paint({ rows, cursor: null }, { columns: 40, rows: 1 });
  expect(codes).toContain("\x1b[31mred[6n6nPq\x1b[0m");
});

test("a frame that is larger than the screen is cut, and keeps its cursor in sight", async () => {
  const screen = new headless.Terminal({ cols: 4, rows: 2, allowProposedApi: true });
  const frame = { rows: ["\x1b[1mone", "twoooooo", "\x0eq\x0fq", "four"], cursor: { column: 2, row: 2 } };
  await new Promise((resolve) => screen.write(paint(frame, { columns: 4, rows: 2 }), resolve));
  const { active } = screen.buffer;
  expect([0, 1].map((row) => active.getLine(row).translateToString(true))).toEqual(["twoo", "─q"]);
  expect([active.length, active.cursorY, active.getLine(0).getCell(0).isBold() !== 0]).toEqual([2, 1, true]);
});

test("arrows go to tmux by name, a paste as a paste, and all else as bytes", () => {
  expect(keystrokesIn("é\x1b[A\x1bOF\x1b[200~a\n\x1b[A\x1b[201~\0")).toEqual([
    { kind: "bytes", hex: ["c3", "a9"] },
    { kind: "key", name: "Up" },
    { kind: "key", name: "End" },
    { kind: "paste", text: "a\n\x1b[A" },
    { kind: "bytes", hex: ["00"] },
  ]);
});

test("keys go in order, and those typed after a terminal has ended go nowhere", async () => {
  const asked = [];
  const link = {
    request: (method, params) => new Promise((resolve, reject) => asked.push({ method, ...params, resolve, reject })),
  };
  const typed = () => asked.filter(({ method }) => method === "terminal/type");
  const leave = vi.fn();
  const line = new TerminalLine(link, "t", { columns: 80, rows: 24 }, { changed() {}, leave });
  for (const keys of ["a", "b", "x".repeat(100_001), "c"]) line.type(keys);
  expect(typed()).toHaveLength(1);
  typed()[0].resolve();
  await expect.poll(() => typed().map(({ keys }) => keys)).toEqual(["a", "bc"]);
  typed()[1].resolve();

  asked[0].reject(new Refusal("missing", "The terminal has ended."));
  await expect.poll(() => line.problem).toBe("The terminal has ended.");
  line.type("rest of a password");
  expect([typed().length, leave.mock.calls.length]).toEqual([2, 0]);
  line.type("\r");
  expect([typed().length, leave.mock.calls.length]).toEqual([2, 1]);
});
