import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { findPlaces } from "../../src/config/places.ts";
import { signal } from "../../src/tools/shell/processes.ts";

export const dist = join(import.meta.dirname, "../../dist");
export const fixtures = join(import.meta.dirname, "../fixtures");

/** The script of `segue`, `segue-tui` or `segue-server`. */
export const program = (name) => join(dist, `${name}.cjs`);

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export function isAlive(pid) {
  try {
    process.kill(pid, 0);
  } catch {
    return false;
  }
  // In a container nothing may reap an orphan.
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return !existsSync("/proc/self");
  }
}

/** Resolves once they are gone. Any of them may end by itself first, or with one that is killed before it. */
export async function killAll(pids) {
  for (const pid of pids.filter(isAlive)) signal(pid, "SIGKILL");
  await expect.poll(() => pids.filter(isAlive)).toEqual([]);
}

/** A scratch home, workspace and port for one test. All that runs in it is ended, and it is removed, afterwards. */
export async function createSandbox(extraEnv = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "segue-test-")));
  const home = join(root, "home");
  const workspace = join(root, "work");
  for (const folder of [home, workspace]) mkdirSync(folder);
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    XDG_DATA_HOME: join(home, ".local/share"),
    LANG: "C.UTF-8",
    TERM: "xterm-256color",
    BROWSER: "true",
    GPTME_SERVER_PORT: String(await freePort()),
    ...extraEnv,
  };
  const places = findPlaces(env);
  const children = new Set();

  /** The hosts and the server, which each keep a record with their PID in the runtime folder. */
  const daemons = () =>
    (existsSync(places.runtime) ? readdirSync(places.runtime) : []).flatMap((name) => {
      try {
        const record = name.endsWith(".json") && JSON.parse(readFileSync(join(places.runtime, name), "utf8"));
        return record?.pid && record.pid !== process.pid && isAlive(record.pid) ? [record] : [];
      } catch {
        return [];
      }
    });

  const sandbox = {
    root,
    home,
    workspace,
    env,
    places,
    daemons,
    folder: (id) => join(places.logs, id),
    hostPid: (id) => daemons().find(({ conversation }) => conversation === id)?.pid,

    /** The text of both files that hold a conversation's live state. */
    saved: (id) =>
      ["segue.json", "segue-progress.jsonl"]
        .map((name) => join(sandbox.folder(id), name))
        .map((file) => (existsSync(file) ? readFileSync(file, "utf8") : ""))
        .join(""),

    /** Has a process ended with the test, before the hosts that it would start again. */
    own: (pid) => children.add(pid),

    /** Writes a file, relative to the workspace unless absolute. */
    write(path, text) {
      const file = path.startsWith("/") ? path : join(workspace, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
      return file;
    },

    /** Copies in a conversation that gptme wrote. */
    recorded(id) {
      cpSync(join(fixtures, "gptme/conversations", id), sandbox.folder(id), { recursive: true });
      return sandbox.folder(id);
    },

    log: (id) =>
      readFileSync(join(sandbox.folder(id), "conversation.jsonl"), "utf8")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),

    /** Starts a built program on pipes. `done` resolves with its exit code and output. */
    start(name, args = [], options = {}) {
      const child = spawn(process.execPath, [program(name), ...args], {
        cwd: options.cwd ?? workspace,
        env: { ...env, ...options.env },
        // Without the terminal that the tests are run in.
        detached: options.detached,
      });
      children.add(child.pid);
      const output = { stdout: "", stderr: "" };
      for (const stream of ["stdout", "stderr"]) {
        child[stream].setEncoding("utf8").on("data", (text) => {
          output[stream] += text;
        });
      }
      child.stdin.on("error", () => {});
      if (!options.keepInput) child.stdin.end(options.input);
      const done = once(child, "close").then(([code]) => {
        children.delete(child.pid);
        return { code, ...output };
      });
      return { child, output, done };
    },

    run: (name, args, options) => sandbox.start(name, args, options).done,
  };

  onTestFinished(async () => {
    await killAll([...children]);
    while (daemons().length > 0) await killAll(daemons().map(({ pid }) => pid));
    // A shell that is hung up on may still write its history.
    for (const folder of [root, places.runtime])
      await vi.waitFor(() => rmSync(folder, { recursive: true, force: true }), { timeout: 10_000 });
  });
  return sandbox;
}
