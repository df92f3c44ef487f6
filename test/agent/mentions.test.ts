import { mkdirSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { attachMentioned, namedFiles } from "../../src/agent/prompt/mentions.ts";
import { asWord, wordsOf } from "../../src/protocol/words.ts";
import { gate } from "../support/model-server.ts";
import { createSandbox } from "../support/sandbox.ts";
import { attach, converse, editWith, noticesOf, resumeQueue } from "../support/view.ts";
import { createWorld, promptsIn } from "../support/world.ts";

const PNG = Buffer.from("\x89PNG\r\n\x1a\n", "latin1");

async function withFiles(files) {
  const sandbox = await createSandbox();
  for (const [name, text] of Object.entries(files)) sandbox.write(name, text);
  const mention = async (text) => {
    const { blocks, images, warnings } = attachMentioned(text, sandbox.workspace, sandbox.home);
    return { content: text + blocks, images, warnings };
  };
  return { sandbox, mention };
}

test.each([
  ["see notes.txt.", "notes.txt"],
  ["what is in (./notes.txt)?", "./notes.txt"],
  ["the error is at notes.txt:12:3,", "notes.txt"],
  ["it's in `notes.txt`, isn't it", "notes.txt"],
  ["notes.txt and again ./notes.txt", "notes.txt"],
  ["@Makefile, please", "Makefile"],
  ['read "my é notes.txt"', "my é notes.txt"],
  ["read my\\ é\\ notes.txt", "my é notes.txt"],
  ["read ~/home.txt\r\nthanks", "~/home.txt"],
  ["````\n```\n````\nnotes.txt", "notes.txt"],
  ["```a``` notes.txt", "notes.txt"],
])("%j attaches %s", async (text, name) => {
  const { mention } = await withFiles(
    Object.fromEntries(["notes.txt", "Makefile", "my é notes.txt", "../home/home.txt"].map((path) => [path, "milk"])),
  );
  expect(await mention(text)).toEqual({
    content: `${text}\n\n\`\`\`\`${name}\nmilk\n\`\`\`\``,
    images: [],
    warnings: [],
  });
});

test.each([
  "run the test",
  "look in ./ and / and gone.txt",
  "```\nnotes.txt\n```",
  "````md\n```sh\nnotes.txt\n```\n````",
  "~~~\nnotes.txt",
  "https://a.invalid/notes.txt",
  "a\0.txt",
])("%j attaches nothing", async (text) => {
  const { mention } = await withFiles({ test: "x", "notes.txt": "x" });
  expect(await mention(text)).toEqual({ content: text, images: [], warnings: [] });
});

test("a named image is attached as one, and what cannot be attached is told", async () => {
  const many = Array.from({ length: 21 }, (_, n) => `${n}.txt`);
  const { sandbox, mention } = await withFiles({
    "a.PNG": PNG,
    "huge.png": PNG,
    "a.bin": "\0",
    ...Object.fromEntries(many.map((name) => [name, "x"])),
  });
  truncateSync(join(sandbox.workspace, "huge.png"), 21 * 2 ** 20);
  expect(await mention("a.PNG huge.png a.bin")).toEqual({
    content: "a.PNG huge.png a.bin",
    images: [join(sandbox.workspace, "a.PNG")],
    warnings: ["huge.png is not attached: it is over 20 MB.", "a.bin is not attached: it is not UTF-8 text."],
  });
  expect((await mention(many.join(" "))).warnings).toEqual([expect.stringContaining("first 20")]);
});

test.each([
  ["Shot at 9.42.51\u202fam.png", "WORK/Shot\\ at\\ 9.42.51\u202fam.png "],
  ["shot (1).png", "look at WORK/shot\\ \\(1\\).png, please"],
  ["shot (1).png", "'WORK/shot (1).png' "],
  ["shot (1).png", "WORK/shot (1).png"],
  ["shot (1).png", "file://WORK/shot%20(1).png"],
  ["shot (1).png", '(see @"shot (1).png")'],
  ["it's & more.png", "'WORK/it'\\''s & more.png'"],
  ["it's & more.png", "WORK/it\\'s\\ \\&\\ more.png"],
  ["cafe\u0301.png", "see caf\u00e9.png"],
  ["no-extension", "(@no-extension)"],
  ["a.txt", "a.txt"],
])("the image %j is attached when it is dropped as %j", async (name, typed) => {
  const { sandbox, mention } = await withFiles({ [name]: PNG });
  const { images, warnings } = await mention(typed.replace("WORK", sandbox.workspace));
  expect([images.map((image) => image.normalize()), warnings]).toEqual([
    [join(sandbox.workspace, name).normalize()],
    [],
  ]);
});

test("any name that completion writes is read back as that name", () => {
  const name = fc.string({ unit: fc.constantFrom(..."ab .\\\"'`()[]@,:1é\u202f"), minLength: 1, maxLength: 12 });
  fc.assert(
    fc.property(name, (path) => {
      expect(wordsOf(`see @${asWord(path)} now`).find(({ how }) => how === "asked").readings).toContain(path);
    }),
    { seed: 7, numRuns: 500 },
  );
});

test("a secrets file, or a link to one, is attached only with @", async () => {
  const { sandbox, mention } = await withFiles({ ".env": "KEY=1", ".env.example": "KEY=" });
  symlinkSync(".env", join(sandbox.workspace, "notes.txt"));
  expect(await mention("add .env to the ignore list, and notes.txt")).toMatchObject({
    content: "add .env to the ignore list, and notes.txt",
    warnings: [/^\.env is not attached.*@/, /^notes.txt is not attached/].map((text) => expect.stringMatching(text)),
  });
  expect((await mention("fix .env, I mean @.env")).content).toContain("KEY=1");
  expect((await mention("fix .env.example")).content).toContain("KEY=");
});

test("a pasted stack trace attaches none of its frames' files", async () => {
  const { sandbox, mention } = await withFiles({ "a.js": "code", "b.py": "code" });
  const trace = `Why?\nError: no\n    at run (${sandbox.workspace}/a.js:3:9)\n  File "b.py", line 4, in main`;
  expect(await mention(trace)).toEqual({ content: trace, images: [], warnings: [] });
  expect((await mention(`${trace}\nSee @a.js`)).content).toContain("````a.js\ncode");
});

test("what cannot be attached is previewed with the cause", async () => {
  const { sandbox } = await withFiles({ "a.txt": "milk", "a.pdf": "%PDF-1.4 text", "big.log": "x".repeat(200_001) });
  mkdirSync(join(sandbox.workspace, "src"));
  const named = namedFiles(
    "@a.txt @a.tx a.pdf big.log @src me@a.invalid `@types/node`",
    sandbox.workspace,
    sandbox.home,
  );
  expect(named.map(({ name, bytes, fault }) => [name, fault ?? bytes])).toEqual([
    ["a.txt", 4],
    ["a.tx", "there is no such file"],
    ["a.pdf", expect.stringContaining("PDF")],
    ["big.log", "it is over 200 KB"],
    ["src", "it is a folder"],
  ]);
});

test("a file that was left out stays out through the queue, a killed host and an edit, and for that prompt only", async () => {
  const { model, sandbox } = await createWorld();
  const [path] = [sandbox.write("a.txt", "apples"), sandbox.write("b.txt", "beans")];
  const held = gate();
  model.reply({ text: ["One", held] });
  const view = await attach(sandbox, "c");
  await view.submit("first");
  await held.reached;
  await view.request("draft/leaveOut", { path, out: true });
  await view.submit("compare a.txt and b.txt");
  const { epoch } = view.state;
  process.kill(sandbox.hostPid("c"), "SIGKILL");
  await expect.poll(() => view.state.epoch).not.toBe(epoch);
  await resumeQueue(view);
  await expect.poll(() => [promptsIn(sandbox.log("c")).length, view.state.turn]).toEqual([2, null]);
  expect(promptsIn(sandbox.log("c"))[1]).toBe("compare a.txt and b.txt\n\n````b.txt\nbeans\n````");

  await editWith(view, "/edit", "only a.txt");
  await expect.poll(() => [promptsIn(sandbox.log("c"))[1], view.state.turn]).toEqual(["only a.txt", null]);
  await converse(view, "now a.txt");
  expect(promptsIn(sandbox.log("c"))[2]).toContain("apples");
});

test("an uploaded PDF is not taken to be sent", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  const { path, fault } = await view.request("attachment/add", { name: "a.pdf", base64: btoa("%PDF-1.4\xff") });
  await converse(view, "read it", { files: [path] });
  expect([fault, noticesOf(view)]).toEqual([expect.stringContaining("PDF"), expect.stringContaining("only the path")]);
});

test("@ completes from a few letters, names with spaces too, and passes over what git ignores", async () => {
  const { sandbox } = await createWorld();
  for (const name of ["src/web/user-card.tsx", "docs/my notes.md", "dist/user-card.js", "node_modules/user-card/x.js"])
    sandbox.write(name, "");
  sandbox.write(".gitignore", "dist/\r\n");
  const view = await attach(sandbox, "c");
  const completed = async (text) => {
    const { from, items } = await view.request("input/complete", { text });
    return items.map(({ value }) => text.slice(0, from) + value);
  };
  expect(await completed("fix @usrcard")).toEqual(["fix @src/web/user-card.tsx"]);
  expect(await completed("@mynotes")).toEqual(["@docs/my\\ notes.md"]);
  expect(await completed("see @docs/my\\ n")).toEqual(["see @docs/my\\ notes.md"]);
  expect(await completed("@dist/")).toEqual(["@dist/user-card.js"]);
});
