import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { historyRows } from "../../src/protocol/transcript.ts";
import { browserTest } from "../support/browser.ts";
import { openTerminal } from "../support/pty.ts";
import { fixtures } from "../support/sandbox.ts";
import { firstOf } from "../support/variants.ts";
import { attach } from "../support/view.ts";
import { openWeb } from "../web/page.ts";

const ids = readdirSync(join(fixtures, "gptme/conversations"));

/** Hidden messages, and the markup of calls and reasoning. */
const NEVER_SHOWN = /test agent|token_budget|Noted\.|Auto-compacted|<think>|@\w+\(call_|```(save|patch|append|read)/;

/** What is left of the phrases once those that the text has, in their order, are taken away. */
function missing(phrases, text) {
  let from = 0;
  return phrases.filter((phrase) => {
    const at = text.indexOf(phrase, from);
    if (at >= 0) from = at + phrase.length;
    return at < 0;
  });
}

for (const group of firstOf([8, 0, 4, 12]).map((at) => ids.slice(at, at + 4))) {
  browserTest(`the CLI, the TUI and the browser show the rows of ${group.join(", ")} in order`, async ({ page }) => {
    const web = await openWeb(page);
    const { sandbox } = web;
    for (const id of group) {
      const config = join(sandbox.recorded(id), "config.toml");
      writeFileSync(
        config,
        readFileSync(config, "utf8").replace(/workspace = .*/, `workspace = "${sandbox.workspace}"`),
      );
      const { state } = await attach(sandbox, id);
      const phrases = historyRows(state.history, state.settings)
        .flatMap((row) => (row.kind === "tool" ? [row.tool, row.summary] : row.text))
        .map((text) => text.trim().split("\n")[0]);
      const expectRows = async (read) => {
        await expect.poll(async () => missing(phrases, await read())).toEqual([]);
        expect(await read()).not.toMatch(NEVER_SHOWN);
      };

      const terminal = openTerminal(sandbox, "segue", ["--name", id], { rows: 70 });
      await expectRows(terminal.text);
      terminal.enter("/restart tui");
      await expectRows(() => (terminal.isAltScreen() ? terminal.screen() : ""));
      await web.visit(`/chat/${id}`);
      await expectRows(() => web.transcript.innerText());
      terminal.hangUp();
    }
    expect(web.errors).toEqual([]);
  });
}
