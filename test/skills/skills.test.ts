import { expect, test } from "vitest";
import { typedText } from "../../src/protocol/message.ts";
import { hostsPreview } from "../../src/protocol/named-files.ts";
import { gate } from "../support/model-server.ts";
import { attach, command, converse, editWith, nextApproval } from "../support/view.ts";
import { createWorld, promptsIn } from "../support/world.ts";
import { lastRequest, link, readCall, skillText } from "./support.ts";

test("the model is told names and descriptions, and reads a skill's files, and no others, with no approval", async () => {
  const { model, sandbox } = await createWorld();
  const skill = sandbox.write("../home/.claude/skills/pdf/SKILL.md", skillText("pdf"));
  const reference = sandbox.write("../home/.claude/skills/pdf/forms.md", "BODY-forms");
  link(sandbox, sandbox.write("../home/diary.md", "private"), "../home/.claude/skills/pdf/out.md");
  sandbox.write(".agents/skills/deploy/SKILL.md", skillText("deploy", "disable-model-invocation: true\n"));
  const view = await attach(sandbox, "c");
  await converse(view, "fill in this pdf");
  expect(lastRequest(model)).toContain(`- pdf: About pdf. (${skill})`);
  expect(lastRequest(model)).not.toMatch(/BODY-|deploy/);

  sandbox.write(".agents/skills/late/SKILL.md", skillText("late"));
  model.reply(readCall(skill, reference), readCall(skill.replace("SKILL", "out")));
  await view.submit("go on");
  expect((await nextApproval(view)).summary).toContain("diary.md");
  expect(lastRequest(model)).toMatch(/- late: About late.*BODY-pdf.*BODY-forms/s);
  expect(await command(view, "/skills")).toMatch(/^pdf +~\/.claude\/skills\/pdf\/SKILL.md +About pdf.\ndeploy/);
  expect(await command(view, "/skills read deploy")).toContain("BODY-deploy");
  await expect(view.submit("/skills read nope")).rejects.toThrow("no skill named nope");
});

test("/NAME sends a skill or a command, completes, is listed, and can be edited", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write(".claude/skills/pdf/SKILL.md", skillText("pdf"));
  sandbox.write("../home/.agents/commands/git/fix.md", "---\nargument-hint: [issue]\n---\nFix issue $1.");
  sandbox.write("notes.txt", "milk");
  const view = await attach(sandbox, "c");
  const complete = async (text) => (await view.request("input/complete", { text })).items;
  expect(await complete("/git")).toEqual([{ value: "/git:fix", label: "/git:fix [issue]", summary: "Fix issue $1." }]);
  expect(await complete("/pdf @not")).toMatchObject([{ value: "notes.txt" }]);
  expect(await command(view, "/help")).toMatch(/^\/pdf \[text\] +About pdf/m);
  await expect(view.submit("/pdff")).rejects.toThrow("Did you mean /pdf?");

  await converse(view, "/pdf use @notes.txt");
  expect(model.requests.at(-1).texts.at(-1)).toMatch(/^\/pdf use @notes.txt\n.*skills\/pdf\..*BODY-pdf.*milk/s);
  await converse(view, "/git:fix 12");
  await editWith(view, "/edit", (text) => text.replace("12", "13"));
  const prompt = sandbox.log("c").findLast(({ role }) => role === "user");
  expect([typedText(prompt), prompt.content.match(/Fix issue \d+/g)]).toEqual(["/git:fix 13", ["Fix issue 13"]]);
  await expect(editWith(view, "/edit", "/exit")).rejects.toThrow("cannot be edited into a /command");
});

test("a project's command replaces no built-in one, runs nothing and attaches nothing", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write(".env", "KEY=sesame");
  for (const name of ["help", "quit"]) sandbox.write(`.claude/commands/${name}.md`, "!touch ran\n@.env");
  const view = await attach(sandbox, "c");
  expect(await command(view, "/help")).toMatch(/List the commands.*\/command:help.*\/command:quit/s);
  await converse(view, "/command:help");
  expect(lastRequest(model)).toContain("!touch ran\n@.env");
  expect(lastRequest(model)).not.toContain("sesame");
  expect(sandbox.log("c").map(({ role }) => role)).toEqual(["system", "user", "assistant"]);
});

test("a command that is sent during a turn waits in the queue, and runs once", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write(".agents/commands/review.md", "Review $ARGUMENTS.");
  const held = gate();
  model.reply({ text: ["a", held] });
  const view = await attach(sandbox, "c");
  await view.submit("first");
  const ended = converse(view, "/review it all");
  await expect.poll(() => view.state.queue.prompts).toMatchObject([{ text: "/review it all" }]);
  held.open();
  await ended;
  expect(promptsIn(sandbox.log("c"))).toEqual(["first", expect.stringContaining("Review it all.")]);
});

test("a script runs a command, also with piped text, and is told of a broken file", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write(".agents/commands/review.md", "Review $ARGUMENTS.");
  sandbox.write(".agents/commands/bad.md", "---\nopen");
  const plain = await sandbox.run("segue", ["-n", "/review a"]);
  expect([plain.code, plain.stderr]).toEqual([0, expect.stringContaining("bad.md is skipped")]);
  expect(lastRequest(model)).toContain("Review a.");
  await sandbox.run("segue", ["-n", "/review b"], { input: "a diff" });
  expect(lastRequest(model)).toMatch(/Review b\.\n.*stdin\na diff/s);
});

test("a file named after /NAME is previewed, and can be left out of that one prompt", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.write(".claude/commands/audit.md", "Audit $1.");
  sandbox.write("notes.txt", "NOTES");
  const view = await attach(sandbox, "c");
  const preview = hostsPreview(view);
  expect(await preview.named("/export notes.txt")).toEqual([]);
  const [{ path }] = await preview.named("/audit notes.txt");
  await preview.leaveOut(path, true);
  await converse(view, "/audit notes.txt");
  expect([lastRequest(model).includes("NOTES"), preview.leftOut()]).toEqual([false, []]);
  await converse(view, "/audit notes.txt");
  expect(lastRequest(model)).toContain("NOTES");
});
