// A kill cannot show a missing sync, since the kernel keeps what was written. So this looks at the calls themselves.
import { relative } from "node:path";
import { expect, test, vi } from "vitest";
import { linesOf, storeWith, user } from "./support.ts";

const calls = vi.hoisted(() => []);

vi.mock("node:fs", async (original) => {
  const fs = await original();
  const paths = new Map();
  const noted = (name, what) => (first, second) => {
    calls.push([what, paths.get(first) ?? second]);
    return fs[name](first, second);
  };
  return {
    ...fs,
    openSync(path, ...rest) {
      const descriptor = fs.openSync(path, ...rest);
      paths.set(descriptor, path);
      return descriptor;
    },
    appendFileSync: noted("appendFileSync", "append"),
    fdatasyncSync: noted("fdatasyncSync", "sync"),
    ftruncateSync: noted("ftruncateSync", "cut"),
    fsyncSync: noted("fsyncSync", "sync"),
    renameSync: noted("renameSync", "rename to"),
  };
});

const replacing = (folder, name) => [
  `sync ${folder}.segue-${process.pid}.tmp`,
  `rename to ${folder}${name}`,
  `sync ${folder.slice(0, -1)}`,
];

test.each([
  ["an append", (store) => store.append(user("b")), ["append conversation.jsonl", "sync conversation.jsonl"]],
  [
    "an undo, backup first,",
    (store) => store.rewrite([], "undo"),
    ["sync ", ...replacing("branches/", "main-undo-0.jsonl"), ...replacing("", "conversation.jsonl")],
  ],
  [
    "an undo in a long log, diff first,",
    (store) => store.rewrite([], "undo"),
    ["sync ", ...replacing("segue-replaced/", "0.diff"), "cut conversation.jsonl", "sync conversation.jsonl"],
    "a".repeat(2 ** 20),
  ],
  ["a setting", (store) => store.updateConfig({ name: "n" }), replacing("", "config.toml")],
  [
    "a queued prompt",
    (store) => store.save({ draft: "", queue: [{ id: "1", text: "b" }], reply: null, running: null }),
    replacing("", "segue.json"),
  ],
])("%s is synced before it returns", async (_, write, expected, first = "a") => {
  const { store } = await storeWith(linesOf(user(first)));
  calls.length = 0;
  write(store);
  expect(calls.map(([what, path]) => `${what} ${relative(store.folder, path)}`)).toEqual(expected);
});
