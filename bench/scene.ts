import { join } from "node:path";
import { expect } from "vitest";
import { keys, openTerminal } from "../test/support/pty.ts";
import { isAlive } from "../test/support/sandbox.ts";
import { createWorld } from "../test/support/world.ts";

export const NAME = "bench";
export const LAST_REPLY = "That was the last step.";
export const SHORT = 20;
export const LONG = 10_000;

const PROSE = "The parser drops the **last** field when a line ends in a comma, because `split` trims it first. ";

/** Four messages as gptme writes them: a prompt, a tool call, 20 lines of output, and a reply with code. */
function exchange(n) {
  const metadata = { model: "local/mock", usage: { input_tokens: 9000, output_tokens: 150 } };
  const output = Array.from({ length: 20 }, (_, line) => `ok ${line} - parses row ${n}.${line} of the table`);
  const code = `\`\`\`js\nconst fields${n} = line.split(",").map((field) => field.trim());\n\`\`\``;
  return [
    { role: "user", content: `Why does test ${n} fail?` },
    { role: "assistant", content: `I will run it.\n@shell(call_${n}): {"command":"npm test -- ${n}"}`, metadata },
    { role: "system", content: output.join("\n"), call_id: `call_${n}`, metadata: { tool: "shell" } },
    { role: "assistant", content: `${PROSE.repeat(3)}\n\n${code}`, metadata },
  ];
}

/** A sandbox with a conversation of `length` messages, and a model that answers at once. */
export async function createScene(length = SHORT, world) {
  const { model, sandbox } = world ?? (await createWorld());
  const messages = Array.from({ length: length / 4 }, (_, n) => exchange(n)).flat();
  messages.at(-1).content += `\n\n${LAST_REPLY}`;
  const timestamp = (at) => new Date(Date.UTC(2026, 0, 1) + at * 1000).toISOString().replace("Z", "000");
  const lines = messages.map((message, at) => `${JSON.stringify({ ...message, timestamp: timestamp(at) })}\n`);
  sandbox.write(join(sandbox.folder(NAME), "conversation.jsonl"), lines.join(""));
  sandbox.write(
    join(sandbox.folder(NAME), "config.toml"),
    `[chat]\nname = "Bench"\nmodel = "local/mock"\ntool_format = "tool"\nworkspace = "${sandbox.workspace}"\n`,
  );

  return {
    model,
    sandbox,
    /** Resolves once the history shows and keys echo. */
    async open(program, ...flags) {
      const terminal = openTerminal(sandbox, program, ["--name", NAME, ...flags]);
      await ready(terminal);
      return terminal;
    },
    /** Leaves no host running. */
    async close(terminal) {
      const host = sandbox.hostPid(NAME);
      await compose(terminal, "/exit");
      terminal.enter();
      await terminal.exited;
      await expect.poll(() => isAlive(host)).toBe(false);
    },
  };
}

/** Resolves as the emulator takes in the output that meets the condition. Polling would add to the time. */
export function until(terminal, isMet) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`Waited for ${isMet}, with:\n${terminal.screen()}`)), 30_000);
    const look = () => {
      if (!isMet()) return;
      clearTimeout(timer);
      watching.dispose();
      resolve();
    };
    const watching = terminal.emulator.onWriteParsed(look);
    look();
  });
}

export const shown = (terminal, text) => until(terminal, () => terminal.screen().includes(text));

/** When the page has drawn the first frame with each of these texts, in turn. Playwright's waiting polls too seldom. */
export function paintTimes(page, texts) {
  return page.evaluate(async (wanted) => {
    const times = [];
    while (times.length < wanted.length) {
      // A task that a frame's callback starts runs once that frame is drawn.
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      const text = document.body?.textContent ?? "";
      while (times.length < wanted.length && text.includes(wanted[times.length])) {
        times.push(performance.timeOrigin + performance.now());
      }
    }
    return times;
  }, texts);
}

let probes = 0;

/** Only an editor can put the keys in this order, so the echo of the pty itself does not count. */
export async function ready(terminal) {
  await shown(terminal, LAST_REPLY);
  terminal.type(`${++probes}z${keys.left}q`);
  await shown(terminal, `${probes}qz`);
}

/** Replaces what is in the composer. */
export async function compose(terminal, text) {
  terminal.type(`${keys.ctrl("e")}${keys.ctrl("u")}${text}${probes}!`);
  await shown(terminal, `${text}${probes}!`);
  terminal.type(keys.backspace.repeat(`${probes}!`.length));
  await until(terminal, () => !terminal.screen().includes(`${text}${probes}`));
}
