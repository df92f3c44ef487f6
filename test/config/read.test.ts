import { execFileSync } from "node:child_process";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { attachMentioned } from "../../src/agent/prompt/mentions.ts";
import { loadProjectConfig } from "../../src/config/project.ts";
import { readBounded } from "../../src/config/read.ts";
import { keepCopy } from "../../src/store/attachments.ts";
import { readEditable } from "../../src/tools/files/text-file.ts";
import { createSandbox } from "../support/sandbox.ts";

/** Files that report no size. The first is as long as the address space; the second is short. */
const [ENDLESS, UNSIZED] = ["/proc/self/pagemap", "/proc/self/status"];

test("a file is read up to its limit exactly, and a pipe is refused without waiting", async () => {
  const sandbox = await createSandbox();
  const file = sandbox.write("a", "x".repeat(5000));
  expect(readBounded(file, 5000).toString()).toBe("x".repeat(5000));
  expect(() => readBounded(file, 4999)).toThrow("it is over 4 KB");
  expect(readBounded(sandbox.write("empty", ""), 0)).toHaveLength(0);
  execFileSync("mkfifo", [join(sandbox.workspace, "pipe")]);
  expect(() => readBounded(join(sandbox.workspace, "pipe"), 10)).toThrow("it is not a file");
});

test.runIf(existsSync(UNSIZED))(
  "a file that reports no size is read whole within the limit, and refused past it",
  () => {
    expect(readBounded(UNSIZED, 100_000).toString()).toMatch(/^Name:.*\n$/s);
    expect(() => readBounded(UNSIZED, 10)).toThrow("it is over");
  },
);

describe.runIf(existsSync(ENDLESS))("a link to a file that never ends is refused", () => {
  test.each([
    ["as a config", ({ places, workspace }) => loadProjectConfig(places, workspace), "over 1 MB"],
    ["as an attachment", (sandbox, link) => keepCopy(sandbox.root, link), "far longer than its size says"],
    ["as a file to edit", (_, link) => readEditable(link), "over 16 MB"],
    ["as one of Segue's own files", (_, link) => readBounded(link), "far longer than its size says"],
  ])("%s", async (_, use, cause) => {
    const sandbox = await createSandbox();
    const link = join(sandbox.workspace, "gptme.toml");
    symlinkSync(ENDLESS, link);
    expect(() => use(sandbox, link)).toThrow(cause);
  });

  test("as a file that a prompt names", async () => {
    const { workspace, home } = await createSandbox();
    expect(attachMentioned(`@${ENDLESS}`, workspace, home).warnings).toEqual([expect.stringContaining("over 200 KB")]);
  });
});
