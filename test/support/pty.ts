import { readSync } from "node:fs";
import { spawn } from "@lydell/node-pty";
import headless from "@xterm/headless";
import { onTestFinished, vi } from "vitest";
import { program } from "./sandbox.ts";

export const keys = {
  enter: "\r",
  escape: "\x1b",
  tab: "\t",
  backspace: "\x7f",
  up: "\x1b[A",
  down: "\x1b[B",
  right: "\x1b[C",
  left: "\x1b[D",
  pageUp: "\x1b[5~",
  pageDown: "\x1b[6~",
  f1: "\x1bOP",
  f2: "\x1bOQ",
  ctrl: (letter) => String.fromCharCode(letter.charCodeAt(0) & 0x1f),
  alt: (key) => `\x1b${key}`,
  paste: (text) => `\x1b[200~${text}\x1b[201~`,
};

/** Node takes a pty's hang-up for the end of its output, though a program's last words may still be in it. */
function unreadOutput(fd) {
  const pieces = [];
  try {
    for (let size = 1; size > 0; ) {
      const piece = Buffer.alloc(4096);
      size = readSync(fd, piece);
      pieces.push(piece.subarray(0, size));
    }
  } catch (error) {
    if (!["EIO", "EAGAIN"].includes(error.code)) throw error;
  }
  return Buffer.concat(pieces).toString();
}

/**
 * Runs a built program in a real pty, behind a terminal emulator. A `name` with a slash, such as `/bin/sh`, is run
 * as it is. The emulator's answers to queries come `latency` ms late.
 */
export function openTerminal(sandbox, name, args = [], { cols = 100, rows = 30, env, cwd, latency = 0 } = {}) {
  const emulator = new headless.Terminal({ cols, rows, scrollback: 20_000, allowProposedApi: true });
  const [file, ...first] = name.includes("/") ? [name] : [process.execPath, program(name)];
  const environment = { ...sandbox.env, ...env };
  const pty = spawn(file, [...first, ...args], {
    name: environment.TERM,
    cols,
    rows,
    cwd: cwd ?? sandbox.workspace,
    env: environment,
  });
  sandbox.own(pty.pid);

  let raw = "";
  let open = true;
  const type = (text) => void (open && pty.write(text));
  const show = (data) => {
    raw += data;
    emulator.write(data);
  };
  pty.onData(show);
  pty.on("end", () => show(unreadOutput(pty.fd)));
  emulator.onData((answer) => (latency > 0 ? setTimeout(type, latency, answer) : type(answer)));
  const exited = new Promise((resolve) => {
    pty.onExit(({ exitCode, signal }) => {
      open = false;
      emulator.write("", () => resolve(signal ? 128 + signal : exitCode));
    });
  });
  const hangUp = () => {
    if (open) pty.destroy();
    open = false;
  };
  onTestFinished(hangUp);

  const read = (from, joinWrapped) => {
    const buffer = emulator.buffer.active;
    let text = "";
    for (let at = from; at < buffer.length; at++) {
      const goesOn = joinWrapped && buffer.getLine(at + 1)?.isWrapped;
      const line = buffer.getLine(at).translateToString(true);
      text += goesOn ? line : `${line.trimEnd()}\n`;
    }
    return text.trimEnd();
  };
  /** The scrollback and the screen. A line that the terminal wrapped is one line. */
  const text = () => read(0, true);
  const screen = () => read(emulator.buffer.active.baseY, false);
  const until = (isMet, wanted) =>
    vi.waitFor(
      () => {
        // A frame can arrive in pieces, and a test that goes on must see all of it.
        if (emulator.modes.synchronizedOutputMode || !isMet())
          throw new Error(`Waited for ${wanted}. The terminal shows:\n${text().slice(-6000)}`);
      },
      { timeout: 30_000, interval: 15 },
    );
  const shows = (sought) => (typeof sought === "string" ? text().includes(sought) : sought.test(text()));

  return {
    pid: pty.pid,
    emulator,
    exited,
    type,
    enter: (line = "") => type(`${line}\r`),
    screen,
    text,
    raw: () => raw,
    waitFor: (sought) => until(() => shows(sought), sought),
    waitForGone: (sought) => until(() => !shows(sought), `${sought} to go`),
    isAltScreen: () => emulator.buffer.active.type === "alternate",
    resize(newCols, newRows) {
      emulator.resize(newCols, newRows);
      pty.resize(newCols, newRows);
    },
    /** Closes the terminal, as closing its window does. */
    hangUp,
  };
}
