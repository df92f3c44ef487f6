import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { TestRunner } from "vitest";

const isOnPath = (name) => (process.env.PATH ?? "").split(delimiter).some((folder) => existsSync(join(folder, name)));

const worked = new Map();
function works([program, ...args]) {
  const key = [program, ...args].join(" ");
  if (!worked.has(key)) worked.set(key, spawnSync(program, args, { stdio: "ignore" }).status === 0);
  return worked.get(key);
}

/** Skips the running test for something that this machine lacks. In CI nothing may be lacking, so there it fails. */
export function skipFor(reason) {
  if (process.env.CI) throw new Error(reason);
  TestRunner.getCurrentTest().context.skip(reason);
}

/** Call in a test or before it, with each program's name, or with the words of a command that must succeed. */
export function needs(...programs) {
  const lacks = programs.filter((each) => !(Array.isArray(each) ? works(each) : isOnPath(each)));
  const named = lacks.map((each) => (Array.isArray(each) ? `\`${each.join(" ")}\` to work` : each));
  if (named.length > 0) skipFor(`This test needs ${named.join(", ")}.`);
}
