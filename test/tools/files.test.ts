import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { applyPatch as applyDiff, parsePatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { atOnce } from "../../src/store/steps.ts";
import { compare } from "../../src/tools/files/compare.ts";
import { difference } from "../../src/tools/files/diff.ts";
import { applyPatch } from "../../src/tools/files/hunks.ts";
import { dist } from "../support/sandbox.ts";
import { createToolbox } from "../support/toolbox.ts";

const hunk = (old, now) => `<<<<<<< ORIGINAL\n${old}\n=======\n${now}\n>>>>>>> UPDATED\n`;
const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");

test("save, patch and append change a file only when run, and show the same diff before and after", async () => {
  const { prepare, run, call, text, exists, path } = await createToolbox();
  const save = await prepare("save", { path: "lib/math.js", content: "a\nb\n" });
  expect([save.summary, save.harmless, exists("lib")]).toEqual(["lib/math.js +2 -0", false, false]);
  expect((await run(save)).content).toBe("Saved to lib/math.js");

  const patch = await prepare("patch", { path: "lib/math.js", patch: hunk("b", "c") });
  const change = { path: "lib/math.js", added: 1, removed: 1 };
  const diff = "--- lib/math.js\n+++ lib/math.js\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n";
  expect([patch.summary, patch.preview]).toEqual(["lib/math.js +1 -1", { kind: "diff", text: diff, change }]);
  expect(await run(patch)).toMatchObject({
    change,
    status: "ok",
    content: `Patch successfully applied to \`${path("lib/math.js")}\``,
    diff,
  });

  expect((await call("append", { path: "lib/math.js", content: "d" })).content).toBe("Appended to lib/math.js");
  await call("append", { path: "lib/math.js", content: "e\n" });
  expect([text("lib/math.js"), fs.readdirSync(path("lib"))]).toEqual(["a\nc\nd\ne\n", ["math.js"]]);
});

test("a call written as text ends its last line, and the user's edit replaces the content", async () => {
  const { tool, prepare, run, text } = await createToolbox();
  const prepared = await prepare("save", tool("save").fromText("my file.txt", "one"));
  expect(prepared.editable.text).toBe("one\n");
  await run(await prepare("save", prepared.editable.input("two\n")));
  expect(text("my file.txt")).toBe("two\n");
});

test("relative paths follow the shell's cd, and ~ is home", async () => {
  const { shell, call, exists, sandbox } = await createToolbox();
  await shell("mkdir sub; cd sub");
  for (const path of ["a", "~/b"]) await call("save", { path, content: "" });
  expect([exists("sub/a"), fs.existsSync(join(sandbox.home, "b"))]).toEqual([true, true]);
});

test("a write keeps the mode, symbolic links and hard links", async () => {
  const { sandbox, call, path, text } = await createToolbox();
  fs.chmodSync(sandbox.write("run.sh", "old\n"), 0o751);
  fs.symlinkSync("run.sh", path("link"));
  fs.symlinkSync("target", path("dangling"));
  fs.linkSync(sandbox.write("one", "a long old text\n"), path("two"));
  for (const name of ["link", "dangling", "one"]) await call("save", { path: name, content: "new\n" });
  expect(["run.sh", "target", "two"].map(text)).toEqual(["new\n", "new\n", "new\n"]);
  expect(fs.statSync(path("target")).mode).toBe(fs.statSync(sandbox.write("usual", "")).mode);
  expect(fs.statSync(path("run.sh")).mode & 0o777).toBe(0o751);
  expect(["link", "dangling"].map((name) => fs.readlinkSync(path(name)))).toEqual(["run.sh", "target"]);
});

test("each tool keeps a file's BOM and CRLF", async () => {
  const { sandbox, call, text } = await createToolbox();
  sandbox.write("f", "\ufeffa\r\nb\r\nc\r\n");
  const { diff } = await call("patch", { path: "f", patch: hunk("a\nb", "a\nx\ny") });
  expect([text("f"), diff]).toEqual([
    "\ufeffa\r\nx\r\ny\r\nc\r\n",
    expect.stringContaining("@@\n a\n-b\n+x\n+y\n c\n"),
  ]);
  await call("append", { path: "f", content: "d\n" });
  expect(text("f")).toBe("\ufeffa\r\nx\r\ny\r\nc\r\nd\r\n");
  await call("save", { path: "f", content: "p\nq\n" });
  expect(text("f")).toBe("\ufeffp\r\nq\r\n");
});

test("a file that is not UTF-8 text is refused and left as it is", async () => {
  const { sandbox, call, path } = await createToolbox();
  for (const bytes of [Buffer.from("a caf\xe9\n", "latin1"), Buffer.from("a\n", "utf16le")]) {
    sandbox.write("f", bytes);
    for (const tool of ["save", "append", "patch"]) {
      await expect(call(tool, { path: "f", [tool === "patch" ? "patch" : "content"]: hunk("a", "b") })).rejects.toThrow(
        "not UTF-8",
      );
    }
    expect(fs.readFileSync(path("f"))).toEqual(bytes);
  }
});

test("an edit is refused if the file changed, or its link moved, after the preview", async () => {
  const { sandbox, prepare, run, text, path } = await createToolbox();
  const save = await prepare("save", { path: "f", content: "agent\n" });
  sandbox.write("f", "user\n");
  await expect(run(save)).rejects.toThrow("changed after");
  expect(text("f")).toBe("user\n");
  const nested = await prepare("save", { path: "sub/f", content: "" });
  fs.symlinkSync(sandbox.home, path("sub"));
  await expect(run(nested)).rejects.toThrow("changed after");
});

test("bad input is refused with its cause", async () => {
  const { call, path } = await createToolbox();
  execFileSync("mkfifo", [path("fifo")]);
  await expect(call("save", "text")).rejects.toThrow("JSON object");
  await expect(call("save", { path: "f" })).rejects.toThrow('"content"');
  await expect(call("save", { path: " ", content: "" })).rejects.toThrow("no path");
  await expect(call("save", { path: ".", content: "" })).rejects.toThrow("a folder");
  await expect(call("append", { path: "fifo", content: "" })).rejects.toThrow("not a regular file");
  await expect(call("patch", { path: "f", patch: hunk("a", "b") })).rejects.toThrow("use save");
  await expect(call("save", { path: "f", content: "x".repeat(17 << 20) })).rejects.toThrow("16 MB");
});

test.each([
  ["dollar signs as they are", "a\n", hunk("a", "$$ $& $1"), "$$ $& $1\n"],
  ["hunks in any order", "a\nb\nc\n", hunk("c", "a") + hunk("a", "c"), "c\nb\na\n"],
  ["part of a line", "let a = 1;", hunk("= 1", "= 2"), "let a = 2;"],
  ["a deletion with no empty line left", "a\nb\nc\n", "<<<<<<< ORIGINAL\nb\n=======\n>>>>>>> UPDATED", "a\nc\n"],
  ["a CRLF patch to an LF file", "a\nb\n", hunk("a\nb", "x\ny").replaceAll("\n", "\r\n"), "x\ny\n"],
  [
    "a change that leaves mixed line ends alone",
    "a\r\nb\nc\r\nd\ne\n",
    hunk("c", "x") + hunk("e", "y"),
    "a\r\nb\nx\r\nd\ny\n",
  ],
  [
    "the resolution of a conflict",
    "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n",
    hunk("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x", "c"),
    "c\n",
  ],
])("patch applies %s", (_, file, patch, expected) => {
  expect(atOnce(applyPatch(file, patch))).toBe(expected);
});

test.each([
  [hunk("one", "1\n1\n1") + hunk("two", "2"), "Hunk 2 matches more than once, at lines 2, 4"],
  [hunk("    three", "3"), "Hunk 1 was not found in the file. The nearest line is 3"],
  [hunk("one\ntwo", "") + hunk("two\nthree", ""), "Hunks 1 and 2 overlap"],
  [hunk("", "x"), "no original text"],
  [hunk("one", "a\n=======\nb"), 'two "=======" lines'],
  ["<<<<<<< ORIGINAL\none\n=======\n1", 'no ">>>>>>> UPDATED" line'],
  ["--- a\n+++ b\n", "no hunk"],
])("patch refuses %j and leaves the file", async (patch, cause) => {
  const { sandbox, call, text } = await createToolbox();
  sandbox.write("f", "one\ntwo\nthree\ntwo\n");
  await expect(call("patch", { path: "f", patch })).rejects.toThrow(cause);
  expect(text("f")).toBe("one\ntwo\nthree\ntwo\n");
});

test("a diff turns the old text into the new", () => {
  const text = fc
    .array(fc.constantFrom("a\n", "b\n", "c\n", "\n", "d"), { maxLength: 30, size: "max" })
    .map((lines) => lines.join(""));
  fc.assert(
    fc.property(text, text, text, text, (head, old, now, tail) => {
      const [before, after] = [head + old + tail, head + now + tail];
      expect(applyDiff(before, difference({ path: "f", before, after, limits: [1e6] }).diffs[0])).toBe(after);
    }),
    { numRuns: 500 },
  );
});

test("the diff of two huge, unlike files is counted whole, and cut to a diff that still parses", () => {
  const lines = (word) => Array.from({ length: 100_000 }, (_, at) => `${word} ${at}\n`).join("");
  const { added, removed, diffs } = difference({
    path: "f",
    before: lines("old"),
    after: lines("new"),
    limits: [1000],
  });
  expect([added, removed, diffs[0].length < 1200]).toEqual([100_000, 100_000, true]);
  expect(parsePatch(diffs[0])[0].hunks[0].lines.at(-1)).toMatch(/cut here: \d+ more lines/);
});

test("a diff that is slow to find is made in a thread, and coarsely if that cannot start", async () => {
  const text = (word) => Array.from({ length: 1200 }, (_, at) => `${at % 10 ? "same" : word} ${at}\n`).join("");
  const comparison = { path: "f", before: text("old"), after: text("new"), limits: [1e6] };
  expect(await compare(dist, comparison)).toMatchObject({ added: 120, removed: 120, isShortest: true });
  const coarse = await compare(`${dist}/removed`, comparison);
  expect([coarse.isShortest, applyDiff(comparison.before, coarse.diffs[0])]).toEqual([false, comparison.after]);
});

test("changes run from each file's first original to now, also in a later toolbox", async () => {
  const { sandbox, call, path } = await createToolbox();
  for (const name of ["edited", "restored", "removed"]) sandbox.write(name, "0\n");
  for (const name of ["edited", "restored", "removed", "new"]) await call("save", { path: name, content: "1\n" });
  await call("save", { path: "edited", content: "2\n" });
  await call("save", { path: "restored", content: "0\n" });
  fs.rmSync(path("removed"));
  expect(await (await createToolbox({ sandbox })).toolbox.changes()).toEqual([
    { path: "edited", added: 1, removed: 1, diff: "--- edited\n+++ edited\n@@ -1,1 +1,1 @@\n-0\n+2\n" },
    { path: "new", added: 1, removed: 0, diff: "--- /dev/null\n+++ new\n@@ -0,0 +1,1 @@\n+1\n" },
    { path: "removed", added: 0, removed: 1, diff: "--- removed\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-0\n" },
  ]);
});

test("read numbers lines as gptme does, whatever the BOM and line ends, and takes a range", async () => {
  const { sandbox, call, tool } = await createToolbox();
  const file = sandbox.write("my file", "\ufeffa\r\n\r\nc");
  const read = async (argument) => (await call("read", tool("read").fromText(argument, ""))).content;
  expect(await read("my file")).toBe(`\`\`\`\`${file}\n1\ta\n2\t\n3\tc\n\`\`\`\``);
  expect(await read("my file 1 2")).toContain("\n1\ta\n2\t\n`");
  expect(await read("my file 3")).toContain(`${file}\n3\tc\n`);
  await expect(read("my file 4 9")).rejects.toThrow("ends at line 3");
  await expect(read("my file 3 2")).rejects.toThrow("before it starts");
});

test("read stops at its limits and says how to go on", async () => {
  const { sandbox, call } = await createToolbox();
  sandbox.write("many", "x\n".repeat(5000));
  sandbox.write("wide", `${"é".repeat(1_000_000)}\nnext\n`);
  expect((await call("read", { path: "many" })).content).toMatch(/\n2000\tx\n`+\n.*from line 2001/);
  expect((await call("read", { path: "wide" })).content).toMatch(
    /\té{5000} \[cut: 1000000 characters in all\]\n2\tnext/,
  );
});

test("read lists a folder and shows an image, and refuses what is neither nor text", async () => {
  const { sandbox, call, path } = await createToolbox();
  const image = sandbox.write("sub/dot.png", PNG);
  sandbox.write("drawn.jpg", PNG);
  execFileSync("mkfifo", [path("fifo")]);
  expect((await call("read", {})).content).toContain("\ndrawn.jpg\nfifo\nsub/\n");
  expect((await call("read", { path: image })).files).toEqual([image]);
  expect((await call("read", { path: "drawn.jpg" })).files).toHaveLength(1);
  await expect(call("read", { path: "missing" })).rejects.toThrow("does not exist");
  for (const special of ["fifo", "/dev/zero"])
    await expect(call("read", { path: special })).rejects.toThrow("not a file");
});
