import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseDocument } from "../../src/agent/skills/document.ts";
import { invokedBlock } from "../../src/agent/skills/invoke.ts";
import { skillsSection } from "../../src/agent/skills/section.ts";
import { createSandbox } from "../support/sandbox.ts";
import { lessonText, libraryOf, link, skillText } from "./support.ts";

const names = (entries) => entries.map(({ name, title }) => name ?? title);

test("each of the usual folders is read, from the repository's root too, and the user's skill keeps its name", async () => {
  const sandbox = await createSandbox({ GPTME_LESSONS_EXTRA_DIRS: "~/extra" });
  const folders = [
    ...["../home/.config/gptme/skills", "../home/.claude/skills", "../home/.agents/skills", "../home/extra"],
    ...["../home/listed", "app/.agents/skills", "app/.claude/skills", ".agents/skills", ".claude/skills"],
    ...["app/skills", "app/.gptme/skills", "app/own"],
  ];
  sandbox.write(".git/HEAD", "");
  sandbox.write("../home/.config/gptme/config.toml", '[lessons]\ndirs = ["~/listed"]');
  sandbox.write("app/gptme.toml", '[lessons]\ndirs = ["own"]');
  for (const [at, folder] of folders.entries()) sandbox.write(`${folder}/s/SKILL.md`, skillText(`s${at}`));
  sandbox.write(".claude/skills/twin/SKILL.md", skillText("s1"));
  sandbox.write(".claude/skills/s/reference.md", "---\nbroken");
  sandbox.write(".claude/skills/.trash/old/SKILL.md", skillText("old"));
  const { skills, lessons, problems } = await libraryOf(sandbox, join(sandbox.workspace, "app")).catalog();
  expect(names(skills)).toEqual(folders.map((_, at) => `s${at}`));
  expect([skills[1].path, lessons, problems]).toEqual([join(sandbox.home, ".claude/skills/s/SKILL.md"), [], []]);
});

test("a project's links reach nothing outside it and no secret, and the user's may lead anywhere", async () => {
  const sandbox = await createSandbox();
  const outside = sandbox.write("../home/private/x/SKILL.md", skillText("leak"));
  link(sandbox, outside, ".agents/skills/file/SKILL.md");
  link(sandbox, join(sandbox.home, "private/x"), ".agents/skills/folder");
  link(sandbox, join(sandbox.home, "private"), ".claude/commands");
  link(sandbox, sandbox.write(".env", "KEY=1"), ".agents/commands/env.md");
  link(sandbox, sandbox.write(".git/config", "token"), "lessons/git.md");
  link(sandbox, sandbox.write(".ssh/notes.md", "key"), "lessons/ssh.md");
  link(sandbox, ".", "lessons/loop");
  sandbox.write("lessons/denied.md", "hidden");
  sandbox.write("gptme.toml", '[lessons]\ndirs = ["~/private"]\n[plugin.segue.deny]\npaths = ["lessons/denied.md"]');
  sandbox.write(".agents/skills/shared/SKILL.md", skillText("shared"));
  link(sandbox, "../../.agents/skills/shared", ".claude/skills/shared");
  sandbox.write("../dotfiles/mine/SKILL.md", skillText("mine"));
  link(sandbox, join(sandbox.root, "dotfiles/mine"), "../home/.claude/skills/mine");
  link(sandbox, outside, "lent/SKILL.md");
  link(sandbox, join(sandbox.workspace, "lent"), "../home/.claude/skills/lent");

  const { skills, commands, lessons, problems } = await libraryOf(sandbox).catalog();
  expect([names(skills), commands, lessons]).toEqual([["mine", "shared"], [], []]);
  expect(problems.filter((problem) => problem.includes("leads out of the project"))).toHaveLength(5);
  expect(problems).toHaveLength(9);
});

test("a broken file is named once and skipped, and counts when it is mended", async () => {
  const sandbox = await createSandbox();
  sandbox.write("skills/bad/SKILL.md", "---\nname: bad\nname: again\n---\n");
  sandbox.write("skills/huge/SKILL.md", "x".repeat(200_001));
  sandbox.write("skills/odd/SKILL.md", skillText("a/b"));
  sandbox.write("skills/windows/SKILL.md", `\ufeff${skillText("Good One").replaceAll("\n", "\r\n")}`);
  sandbox.write("skills/x-mac/SKILL.md", skillText("mac").replaceAll("\n", "\r"));
  mkdirSync(join(sandbox.workspace, "skills/pipe"));
  execFileSync("mkfifo", [join(sandbox.workspace, "skills/pipe/SKILL.md")]);
  const library = libraryOf(sandbox);
  expect((await library.catalog()).skills).toMatchObject([
    { name: "Good-One", body: "BODY-Good One" },
    { name: "mac", description: "About mac.", body: "BODY-mac" },
  ]);
  sandbox.write("skills/bad/SKILL.md", "Mended, with no front matter.");
  expect(names((await library.fresh()).skills)).toEqual(["bad", "Good-One", "mac"]);
  expect(library.warnings).toEqual([
    expect.stringMatching(
      /bad\/SKILL.md is skipped: .*not YAML \(line 3.*\n.*over 200 KB.\n.*a name is.*\n.*not a file/,
    ),
  ]);
});

test("what an earlier host parsed serves the next, but not past an edit, a new rule or damage", async () => {
  const sandbox = await createSandbox();
  const read = async () => (await libraryOf(sandbox).catalog()).lessons;
  for (const name of ["a", "b", "c"]) sandbox.write(`lessons/${name}.md`, lessonText(name, "keywords: x"));
  expect(await read()).toEqual(await read());
  sandbox.write("lessons/a.md", lessonText("edited", "keywords: x"));
  sandbox.write("gptme.toml", '[plugin.segue.deny]\npaths = ["lessons/b.md"]');
  expect(names(await read())).toEqual(["edited", "c"]);
  const [kept] = readdirSync(join(sandbox.places.runtime, "skills"));
  sandbox.write(join(sandbox.places.runtime, "skills", kept), "damaged");
  expect(names(await read())).toEqual(["edited", "c"]);
});

test("READMEs, templates and inactive lessons are passed over, and files past the limit are named", async () => {
  const sandbox = await createSandbox();
  for (const name of ["README.md", "my-template.md", "notes.txt", "a/kept.md"])
    sandbox.write(`lessons/${name}`, lessonText(name, "keywords: x"));
  sandbox.write("lessons/old.md", "---\nstatus: deprecated\n---\n# Old");
  const library = libraryOf(sandbox);
  expect(names((await library.catalog()).lessons)).toEqual(["a/kept.md"]);
  for (let at = 0; at < 2001; at++) sandbox.write(`lessons/many/${at}.md`, "");
  const { lessons, problems } = await library.fresh();
  expect([lessons.length, problems]).toEqual([2000, [expect.stringContaining("at most 2000 files")]]);
});

test.each([
  ["description: Use when: it rains", { description: "Use when: it rains" }],
  ["description: >\n  Two\n  lines", { description: "Two lines" }],
  ["description: Two\n  lines", { description: "Two lines" }],
  ["description: Use when: it rains\n  or: snows", { description: "Use when: it rains or: snows" }],
  ["name: a\ndescription: Two\n\n  parts\nstatus: draft", { name: "a", description: "Two parts", isActive: false }],
  ["name: a\nallowed-tools: Bash(git commit: *)", { name: "a" }],
  ['globs: [\n  "*.ts"\n]', { patterns: [/\w\.ts\b/i] }],
  ['description: "Quoted"', { description: "Quoted" }],
  ["argument-hint: [number] [priority]", { hint: "[number] [priority]" }],
  ["name: 2024\nstatus:", { name: "2024", isActive: true }],
  ["disable-model-invocation: true\nuser-invocable: False", { forModel: false, forUser: false }],
  ["# only a comment", { description: "First line." }],
])("front matter as people write it is understood: %s", (yaml, wanted) => {
  expect(parseDocument(`---\n${yaml}\n---\n# Title\n\nFirst line.\n`)).toMatchObject(wanted);
});

test("front matter may follow empty lines", () => {
  expect(parseDocument("\n \n---\nname: a\n---\nText.")).toMatchObject({ name: "a", body: "Text." });
});

test.each([
  ["match:\n  keywords: [killed at * seconds]", "KILLED AT 120 seconds", "killed at a-b seconds"],
  ["match:\n  keywords: [c++, '*', 404]", "in C++ code", "in c code"],
  ["match:\n  patterns: ['(?i)(?P<w>ab) (?P=w)\\Z']", "AB ab", "ab ab ab."],
  ["globs: *.{ts,tsx}", "see app.tsx", "see app.js"],
])("a lesson matches what it names, and nothing else: %s", (yaml, hit, miss) => {
  const { patterns } = parseDocument(`---\n${yaml}\n---\n`);
  expect([hit, miss].map((text) => patterns.some((pattern) => pattern.test(text)))).toEqual([true, false]);
});

test.each([
  ["---\nname: a\n", "no closing ---"],
  ["---\n- a\n---\n", "key: value"],
  ["\n---\ndescription: Two\n  lines\nname: a: b\n---\n", "line 5"],
  [`---\nname: ${"a".repeat(16_000)}\n---\n`, "over 16 KB"],
  [`---\na: ${"[".repeat(15_000)}\n---\n`, "not YAML"],
  ["---\nmatch:\n  patterns: ['(']\n---\n", "not a regular expression"],
])("front matter that cannot be used is refused with the cause (%#)", (text, cause) => {
  expect(() => parseDocument(text)).toThrow(cause);
});

test("arguments go in as plain text, once, and cannot grow a prompt without bound", () => {
  const expand = (body, typed) =>
    invokedBlock(
      { skills: [], commands: [{ kind: "command", name: "c", path: "c.md", body, forUser: true }] },
      typed,
      String,
    );
  expect(expand("<$ARGUMENTS> <$1> <$2> <$3> $100", `/c "a b" $&$1`)).toContain('<"a b" $&$1> <a b> <$&$1> <$3> $100');
  expect(expand("x", "/other")).toBe("");
  expect(() => expand("$ARGUMENTS ".repeat(10_000), `/c ${"a".repeat(100_000)}`)).toThrow("over the limit");
});

test("the list of skills in the prompt has a bound", () => {
  const skills = Array.from({ length: 1000 }, () => ({
    name: "s",
    path: "/p",
    description: "d".repeat(1024),
    forModel: true,
  }));
  expect(skillsSection(skills).length).toBeLessThan(25_000);
  expect(skillsSection([])).toBe("");
});
