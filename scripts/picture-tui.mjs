// Makes docs/images/tui.png: runs the built TUI in a pty against a scripted model, and draws the terminal's cells.
// Usage: node scripts/picture-tui.mjs [dark|light] [file]. It needs Chromium, at CHROME_PATH or /usr/bin/chromium.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { spawn } from "@lydell/node-pty";
import headless from "@xterm/headless";
import { chromium } from "playwright-core";
import { serveScript } from "../test/support/scripted-model/server.mjs";

const [scheme = "dark", file = "docs/images/tui.png"] = process.argv.slice(2);
const size = { cols: 100, rows: 28 };
const THEMES = {
  dark: { back: "#1b1c1f", text: "#d9dadd", hues: ["", "#f0787c", "#8fcf8a", "#e5c07b", "", "#c79bea", "#62c6d4"] },
  light: { back: "#ffffff", text: "#24262b", hues: ["", "#c4262e", "#2c7a30", "#94690b", "", "#8a3ab9", "#12778a"] },
};
const theme = THEMES[scheme];

const home = mkdtempSync(join(tmpdir(), "segue-picture-"));
const workspace = join(home, "cart");
mkdirSync(workspace);
const before = "  return items.reduce((sum, item) => sum + item.price, 0);";
const after = "  return items.reduce((sum, item) => sum + item.price * item.count, 0);";
writeFileSync(join(workspace, "cart.mjs"), `export function total(items) {\n${before}\n}\n`);
writeFileSync(
  join(workspace, "check.mjs"),
  `import { total } from "./cart.mjs";
const got = total([{ price: 4, count: 3 }]);
console.log(got === 12 ? "ok" : \`total: expected 12, got \${got}\`);
process.exitCode = got === 12 ? 0 : 1;\n`,
);

const call = (name, input) => ({ calls: [{ name, input }] });
const model = await serveScript([
  { reasoning: "Run the check first, then read what it covers.", ...call("shell", { command: "node check.mjs" }) },
  call("read", { path: "cart.mjs" }),
  {
    text: "`total` adds each **price** once and ignores `count`, so three items at 4 come to 4:\n\n```js\ntotal([{ price: 4, count: 3 }]); // should be 12\n```",
    ...call("patch", { path: "cart.mjs", patch: `<<<<<<< ORIGINAL\n${before}\n=======\n${after}\n>>>>>>> UPDATED` }),
  },
]);
const env = { PATH: process.env.PATH, HOME: home, TERM: "xterm-256color", TOOL_FORMAT: "tool", ...model.env };
const emulator = new headless.Terminal({ ...size, allowProposedApi: true });
const pty = spawn(process.execPath, [resolve("dist/segue-tui.cjs"), "--name", "fix-total"], {
  ...size,
  cwd: workspace,
  env,
});
pty.onData((data) => emulator.write(data));
emulator.parser.registerOscHandler(11, () => {
  pty.write(`\x1b]11;rgb:${theme.back.slice(1).match(/../g).join("/")}\x07`);
  return true;
});

const rows = () => Array.from({ length: size.rows }, (_, row) => emulator.buffer.active.getLine(row));
async function shown(text) {
  for (let tries = 0; !rows().some((row) => row.translateToString().includes(text)); tries++) {
    if (tries === 300) throw new Error(`The TUI never showed "${text}".`);
    await delay(100);
  }
}

function colour(index) {
  if (index < 16) return theme.hues[index];
  if (index >= 232) return `rgb(${`${8 + 10 * (index - 232)} `.repeat(3)})`;
  const levels = [36, 6, 1].map((place) => Math.floor((index - 16) / place) % 6);
  return `rgb(${levels.map((level) => (level ? 55 + 40 * level : 0)).join(" ")})`;
}

function cellHtml(cell) {
  const text = cell.isFgDefault() ? theme.text : colour(cell.getFgColor());
  const half = { "▄": "top", "▀": "bottom" }[cell.getChars()];
  // Terminals draw half blocks to fill the cell, whatever the font.
  if (half) return `<i style="background:linear-gradient(to ${half},${text} 50%,transparent 50%)"></i>`;
  const style = [
    `color:${cell.isDim() ? `color-mix(in srgb,${text} 58%,transparent)` : text}`,
    cell.isBgDefault() ? "" : `background:${colour(cell.getBgColor())}`,
    `font-weight:${cell.isBold() ? 700 : 400};font-style:${cell.isItalic() ? "italic" : "normal"}`,
  ];
  return `<i style="${style.join(";")}">&#${cell.getChars().codePointAt(0) ?? 32};</i>`;
}

try {
  await shown("ready");
  pty.write("The total is wrong for more than one of an item. Fix it.\r");
  await shown("Allow shell");
  pty.write("y");
  await shown("Allow patch");
  pty.write("then add a check for an empty cart\r");
  await shown("queued:");
  const cells = rows().flatMap((row) => Array.from({ length: size.cols }, (_, at) => cellHtml(row.getCell(at))));
  const browser = await chromium.launch({ executablePath: process.env.CHROME_PATH ?? "/usr/bin/chromium" });
  const page = await browser.newPage({ deviceScaleFactor: 2 });
  await page.setContent(`<main style="display:inline-grid;grid:auto-flow 20px/repeat(${size.cols},9px);padding:14px;
    background:${theme.back};font:15px/20px 'JetBrains Mono',monospace">${cells.join("")}</main>`);
  await page.locator("main").screenshot({ path: file });
  await browser.close();
} finally {
  execFileSync(process.execPath, ["dist/segue.cjs", "stop", "--all"], { env });
  pty.kill();
  await model.close();
  rmSync(home, { recursive: true, force: true, maxRetries: 5 });
}
