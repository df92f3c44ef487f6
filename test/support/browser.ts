import { chmodSync, existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, test } from "vitest";
import { skipFor } from "./needs.ts";

// The headless shell opens a page with a third less work than the whole browser.
const NAMES = [
  "chromium-headless-shell",
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
  "chrome",
];
const MISSING = "No Chrome or Chromium was found on PATH or in CHROME_PATH.";

const onPath = NAMES.flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name)));
export const browsers = [process.env.CHROME_PATH || [], onPath.filter((file) => existsSync(file))].flat();
const [executablePath] = browsers;
if (!executablePath && !process.env.CI) console.warn(`${MISSING} The browser tests are skipped.`);

// The tests of one file share a browser, and each has a context of its own.
let launched = null;

async function closeBrowser() {
  const closing = launched;
  launched = null;
  await (await closing)?.close();
}

/** A test with a page in a real browser. `options` are Playwright's for a context, such as `viewport`. */
export function browserTest(name, run, options = {}) {
  afterAll(closeBrowser);
  test(name, async () => {
    if (!executablePath) skipFor(MISSING);
    launched ??= chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
    const context = await (await launched).newContext(options);
    context.setDefaultTimeout(30_000);
    try {
      await run({ page: await context.newPage(), context });
    } finally {
      // Before the sandbox is cleared, or an open page could start a host again.
      await context.close();
    }
  });
}

/** Makes `$BROWSER` a script that only notes the addresses that it is given. */
export function recordingBrowser(sandbox) {
  const record = join(sandbox.root, "opened.txt");
  const script = sandbox.write(join(sandbox.root, "browser.sh"), `#!/bin/sh\nprintf '%s\\n' "$1" >> '${record}'\n`);
  chmodSync(script, 0o755);
  sandbox.env.BROWSER = script;
  return { opened: () => (existsSync(record) ? readFileSync(record, "utf8").split("\n").filter(Boolean) : []) };
}
