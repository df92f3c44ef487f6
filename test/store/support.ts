import { execFileSync } from "node:child_process";
import { chmodSync, lstatSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { ConversationStore } from "../../src/store/conversation-store.ts";
import { FolderLock } from "../../src/store/lock.ts";
import { needs } from "../support/needs.ts";
import { createSandbox } from "../support/sandbox.ts";

export const user = (content) => ({ role: "user", content });
export const linesOf = (...messages) => messages.map((message) => `${JSON.stringify(message)}\n`).join("");
export const contents = (messages) => messages.map(({ content }) => content);
export const modeOf = (path) => lstatSync(path).mode & 0o777;
export const logFile = (sandbox, id = "c") => join(sandbox.folder(id), "conversation.jsonl");

export function openStore(sandbox, id = "c") {
  const notices = [];
  const store = new ConversationStore(sandbox.places, id, (text) => notices.push(text));
  onTestFinished(() => store.close());
  return { store, notices };
}

/** An open store whose log began as these bytes. */
export async function storeWith(log = "") {
  const sandbox = await createSandbox();
  const file = sandbox.write(logFile(sandbox), log);
  return { sandbox, file, ...openStore(sandbox) };
}

/** Every entry under a folder, with its bytes and the time of its last change. */
export function treeOf(folder) {
  const entry = (name) => {
    const path = join(folder, name);
    const stat = lstatSync(path);
    const data = stat.isFile() ? readFileSync(path, "latin1") : stat.isSymbolicLink() ? readlinkSync(path) : null;
    return [name, { data, changed: stat.ctimeMs }];
  };
  return Object.fromEntries([".", ...readdirSync(folder, { recursive: true })].map(entry));
}

/** Runs a script. Without Python 3.11 the rest of the test is skipped. */
export function python(script, ...args) {
  needs(["python3", "-c", "import tomllib"]);
  return execFileSync("python3", ["-c", script, ...args], { encoding: "utf8" }).trim();
}

/** Holds the lock under the PID of another process. */
export function holdLock(folder) {
  const lock = new FolderLock(folder);
  writeFileSync(join(folder, ".lock"), `${process.ppid}`);
  const release = () => lock.release();
  onTestFinished(release);
  return { pid: process.ppid, release };
}

/** `prlimit` is Linux's. */
export const canLimitFiles = process.platform === "linux";

/** To that process the disk is now full past this size of file: a write is cut short, and the next one fails. */
export function limitFileSize(pid, bytes) {
  needs("prlimit");
  execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`]);
}

export function withFileSizeLimit(bytes, run) {
  limitFileSize(process.pid, bytes);
  try {
    return run();
  } finally {
    limitFileSize(process.pid, "unlimited");
  }
}

/** Returns the way to make them writable again. */
export function makeReadOnly(...paths) {
  const modes = paths.map((path) => [path, modeOf(path)]);
  for (const [path, mode] of modes) chmodSync(path, mode & 0o555);
  const restore = () => {
    for (const [path, mode] of modes) chmodSync(path, mode);
  };
  onTestFinished(restore);
  return restore;
}
