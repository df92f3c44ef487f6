import { openTerminal } from "../support/pty.ts";
import { createWorld } from "../support/world.ts";

export const PROGRAMS = { cli: "segue", tui: "segue-tui" };
export const KINDS = Object.keys(PROGRAMS);

/** A conversation named `talk`, open in one interface and ready for keys. */
export async function openTalk(kind, { args = [], env, prepare, ...options } = {}) {
  const { model, sandbox } = await createWorld();
  await prepare?.({ model, sandbox });
  const terminal = openTerminal(sandbox, PROGRAMS[kind], ["--name", "talk", ...args], {
    cols: 80,
    rows: 24,
    env,
    ...options,
  });
  await terminal.waitFor("local/mock");
  return { model, sandbox, terminal };
}

/** Writes a log of `count` messages: `question 0`, `answer 1`, and so on. */
export function writeLog(sandbox, count) {
  const lines = Array.from({ length: count }, (_, index) => {
    const [role, word] = index % 2 ? ["assistant", "answer"] : ["user", "question"];
    return `${JSON.stringify({ role, content: `${word} ${index}.`, timestamp: "2026-01-01T00:00:00" })}\n`;
  });
  sandbox.write(`${sandbox.folder("talk")}/conversation.jsonl`, lines.join(""));
}

export const timesIn = (text, sought) => text.split(sought).length - 1;

/** The modes that a program must leave as it found them. */
export function modesOf({ emulator, isAltScreen }) {
  const { bracketedPasteMode, mouseTrackingMode, wraparoundMode } = emulator.modes;
  return { bracketedPasteMode, mouseTrackingMode, wraparoundMode, alternate: isAltScreen() };
}

export const PLAIN_MODES = {
  bracketedPasteMode: false,
  mouseTrackingMode: "none",
  wraparoundMode: true,
  alternate: false,
};
