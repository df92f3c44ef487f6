import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect } from "vitest";
import { needs } from "../support/needs.ts";
import { createToolbox } from "../support/toolbox.ts";

/** Call at the top of a file. Its tests are skipped without tmux, and fail in CI. */
export const needsTmux = () => beforeEach(() => needs("tmux", "ps"));

export const tmuxCall = (command) => ({ calls: [{ name: "tmux", input: { command } }] });

/** With a wait after it, a step does not pause for the program's answer. */
export const atOnce = (command, id = 1) => `${command}\nwait ${id} 0`;

export async function createTerminals(options) {
  const box = await createToolbox(options);
  const tmux = (command, signal) => box.call("tmux", { command }, signal);
  const pane = async (id = 1) => (await tmux(`inspect-pane ${id}`)).content;
  return {
    ...box,
    tmux,
    pane,
    start: (command, id) => tmux(atOnce(`new-session ${command}`, id)),
    enter: (line, id = 1) => tmux(atOnce(`send-keys ${id} '${line}' Enter`, id)),
    shows: (sought, id) => expect.poll(() => pane(id)).toMatch(sought),
  };
}

/** The files below these folders that hold a text. */
export function filesHolding(text, ...folders) {
  return folders
    .flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((file) => {
      try {
        return readFileSync(file).includes(text);
      } catch (error) {
        if (error.code === "ENOENT") return false;
        throw error;
      }
    });
}

/** Asks for a password with no echo, and writes its length to `length`. */
export const ASK_PASSWORD = `read -rsp "Pass""word: " p && echo \${#p} > length && echo && echo "tak""en"`;
