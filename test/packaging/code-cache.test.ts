import { spawnSync } from "node:child_process";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { CodeCache } from "../../src/bin/code-cache.ts";
import { createSandbox } from "../support/sandbox.ts";

const bundleSaying = (word) =>
  `(function (module) { module.exports = { say: () => "${word}", shout: () => "${word}".toUpperCase() }; })`;

const [launcher] = buildSync({
  stdin: {
    resolveDir: join(import.meta.dirname, "../../src/bin"),
    contents: `
      import { Bundles } from "./load.ts";
      const [caches, use] = process.argv.slice(2);
      const bundles = new Bundles(__dirname, caches);
      process.stdout.write(bundles.load("greeter")[use]());
      bundles.youngGeneration.cap();
      bundles.cacheFor(use);`,
  },
  bundle: true,
  platform: "node",
  write: false,
}).outputFiles;

async function installed() {
  const sandbox = await createSandbox();
  const bundle = sandbox.write("greeter.cjs", bundleSaying("hello"));
  const program = sandbox.write("launcher.cjs", launcher.text);
  const caches = join(sandbox.root, "code");
  const run = (use, ...nodeFlags) => {
    const { status, stdout, stderr } = spawnSync(process.execPath, [...nodeFlags, program, caches, use], {
      encoding: "utf8",
    });
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    return stdout;
  };
  const file = () => join(caches, readdirSync(caches)[0]);
  return { bundle, caches, run, file, cached: () => new CodeCache(caches, bundle).read() };
}

test("a run leaves a private cache, which later runs of that use accept and leave alone", async () => {
  const { run, file, caches } = await installed();
  expect(run("say")).toBe("hello");
  const made = statSync(file());
  expect([statSync(caches).mode & 0o777, made.mode & 0o777]).toEqual([0o700, 0o600]);
  expect(run("say")).toBe("hello");
  expect(statSync(file())).toMatchObject({ ino: made.ino, mtimeMs: made.mtimeMs });
});

test("a new use adds its functions to those of earlier uses", async () => {
  const { run, cached } = await installed();
  run("say");
  const before = cached();
  expect(run("shout")).toBe("HELLO");
  expect(cached().uses).toEqual(["say", "shout"]);
  expect(cached().data.length).toBeGreaterThan(before.data.length);
});

test("a new build of the same length runs its own code, and takes over the cache file", async () => {
  const { run, bundle, caches } = await installed();
  run("say");
  writeFileSync(bundle, bundleSaying("howdy"));
  expect(run("say")).toBe("howdy");
  expect(readdirSync(caches)).toHaveLength(1);
});

test.each([
  ["an altered string", (bytes) => Buffer.from(bytes.toString("latin1").replaceAll("hello", "jello"), "latin1")],
  ["its end cut off", (bytes) => bytes.subarray(0, -40)],
  ["nothing in it", () => ""],
])("a cache with %s is made again", async (_damage, damage) => {
  const { run, file, cached } = await installed();
  run("say");
  writeFileSync(file(), damage(readFileSync(file())));
  expect(cached()).toBeNull();
  expect(run("say")).toBe("hello");
  expect(cached().uses).toEqual(["say"]);
});

test("a cache that V8 refuses is made again", async () => {
  const { run, cached } = await installed();
  run("say");
  expect(run("shout", "--no-lazy")).toBe("HELLO");
  expect(cached().uses).toEqual(["shout"]);
});

test("a folder that others can write to is neither read nor written", async () => {
  const { run, caches, cached } = await installed();
  run("say");
  chmodSync(caches, 0o777);
  expect(cached()).toBeNull();
  expect(run("shout")).toBe("HELLO");
  chmodSync(caches, 0o700);
  expect(cached().uses).toEqual(["say"]);
});

test("the caches of other installs are removed once they are a week old", async () => {
  const { run, caches } = await installed();
  mkdirSync(caches, { mode: 0o700 });
  const files = [6, 8].map((days) => {
    const file = join(caches, `host-${days}`);
    const made = new Date(Date.now() - days * 86_400_000);
    writeFileSync(file, "");
    utimesSync(file, made, made);
    return file;
  });
  run("say");
  expect(files.map(existsSync)).toEqual([true, false]);
});
