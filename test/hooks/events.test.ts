import { expect, test } from "vitest";
import { needsGit } from "../rewind/support.ts";
import { attach, converse, nextApproval, noticesOf } from "../support/view.ts";
import { shellCall } from "../support/world.ts";
import { call, configOf, createHooked } from "./support.ts";

needsGit();

const AUTO = { settings: { approvalMode: "auto" } };
const NO_FORCE = {
  on: "before_tool",
  tools: ["shell"],
  command: "if grep -q forbidden /dev/stdin; then echo unseen; echo 'Not that file.' > /dev/stderr; exit 2; fi",
};

test("before_tool blocks a call before the user is asked, and one that the user edited, but no !command", async () => {
  const { model, sandbox, read, results } = await createHooked({ user: [NO_FORCE] });
  model.reply(shellCall("touch forbidden"), shellCall("touch a"), "Done.");
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  const { id, summary } = await nextApproval(view);
  expect(summary).toBe("touch a");
  await view.request("approval/answer", { id, answer: { kind: "edit", text: "touch a forbidden" } });
  await ended;
  const blocked = "Error: A hook blocked this call:\nNot that file.";
  expect(results()).toEqual([blocked, `The user edited this call before it ran, to:\ntouch a forbidden\n\n${blocked}`]);
  expect([read("a"), read("forbidden")]).toEqual([null, null]);
  await converse(view, "!touch forbidden");
  expect(read("forbidden")).toBe("");
});

test("each event comes as JSON, the same for a call that is written as text", async () => {
  const project = ["before_tool", "after_tool", "turn_end"].map((on) => ({ on, command: "cat >> ../events" }));
  const { sandbox, run, read } = await createHooked({ project });
  await run(["```save é.txt\n$(one)\n```", "<think>Hm.</think>Done."], "--tool-format", "markdown");
  const common = { conversation: "c", workspace: sandbox.workspace };
  const saved = { tool: "save", input: { path: "é.txt", content: "$(one)\n" }, file: `${sandbox.workspace}/é.txt` };
  expect(read("../events").trim().split("\n").map(JSON.parse)).toEqual([
    { event: "before_tool", ...common, ...saved },
    { event: "after_tool", ...common, ...saved, result: { status: "ok", content: "Saved to é.txt" } },
    { event: "turn_end", ...common, reply: "Done.", holds: 0 },
  ]);
});

test("a formatter's change is the agent's: the model is told, may save again, and a rewind takes it back", async () => {
  const { model, sandbox, read, results } = await createHooked({
    project: [
      { on: "after_tool", tools: ["save", "patch"], command: 'echo formatted >> "$SEGUE_FILE"' },
      { on: "turn_end", command: "echo ended | tee -a 'a b.txt' > made" },
    ],
  });
  const save = (content) => call("save", { path: "a b.txt", content });
  sandbox.write("a b.txt", "mine\n");
  model.reply(save("one\n"), save("two\n"), "Done.", save("three\n"), "Done.");
  const view = await attach(sandbox, "c", AUTO);
  await converse(view, "go");
  expect(read("a b.txt")).toBe("two\nformatted\nended\n");
  await converse(view, "again");
  const told = `Saved to a b.txt\n\nA hook then changed ${sandbox.workspace}/a b.txt. Read it before you patch it.`;
  expect(results()).toEqual([told, told, expect.stringContaining("perhaps by a hook")]);
  await view.submit("/rewind 2 --yes");
  expect([read("a b.txt"), read("made")]).toEqual(["mine\n", null]);
});

test("after_tool gives the model both ends of a flood, and other failures warn only the user, once", async () => {
  const { run, results } = await createHooked({
    project: [
      { on: "before_tool", command: "echo broken >&2; exit 1" },
      { on: "after_tool", tools: ["SA*"], command: "seq 400000 >&2; exit 2" },
      { on: "after_tool", tools: ["Edit"], command: "exit 2" },
    ],
  });
  const { code, stderr } = await run([
    call("save", { path: "a", content: "x".repeat(300_000) }),
    shellCall("true"),
    "Done.",
  ]);
  const [saved, ran] = results();
  expect(saved).toMatch(/^Saved to a\n\nA hook found fault.*\n1\n2\n.*left out.*\n400000$/s);
  expect([code, saved.length < 9000, ran.includes("hook")]).toEqual([0, true, false]);
  expect(stderr.match(/before_tool hook .* failed with exit code 1:\nbroken\n/g)).toHaveLength(1);
  expect(stderr).toContain("A hook found fault with a (`seq 400000 >&2; exit 2`):\n1 …");
  expect(stderr).toContain("is for Edit, but the tools are: ");
});

test("turn_end holds a turn open until it passes, and with `tools` only a turn that used one", async () => {
  const { model, run, read } = await createHooked({
    project: [{ on: "turn_end", tools: ["save"], command: "grep -q right a || { echo 'a is wrong' >&2; exit 2; }" }],
  });
  expect((await run(["Hello."])).stderr).not.toContain("hook");
  const save = (content) => call("save", { path: "a", content });
  const { code, stderr } = await run([save("wrong"), "Done.", save("right"), "Done now."]);
  expect([code, read("a"), model.requests.length]).toEqual([0, "right", 5]);
  expect(model.requests[3].texts.at(-1)).toMatch(/holds the turn open.*\na is wrong\n/s);
  expect(stderr).toContain("holds the turn open, 1 of at most 5 times");
});

test("a turn_end hook that always objects meets a limit, and a notice says so", async () => {
  const { model, run } = await createHooked({ user: [{ on: "turn_end", command: "exit 2" }] });
  const { code, stderr } = await run(Array(8).fill("Done."));
  expect([code, model.requests.length]).toEqual([0, 6]);
  expect(stderr).toContain("`exit 2` still objects, but a turn is held open at most 5 times.");
});

test("gptme's scripts run once for a host, by priority, with gptme's variables, and the model sees none of it", async () => {
  const script = (event, name, priority = 0) => ({ event, priority, command: `echo ${name} >> ../order` });
  const { model, sandbox, run, read } = await createHooked({
    user: [
      script("session.start", "user"),
      {
        event: "session.end",
        command: 'echo "$GPTME_HOOK_EVENT $GPTME_LOGDIR $GPTME_WORKSPACE $GPTME_MODEL" >> ../order',
      },
    ],
    project: [
      script("session.start", "project"),
      script("session.start", "first", 5),
      { event: "session.start", command: "echo noise >&2; exit 2" },
    ],
  });
  const { code, stderr } = await run(["One.", "Two."], "first", "-");
  const { model: id } = sandbox.log("c").at(-1).metadata;
  expect(read("../order")).toBe(
    `first\nuser\nproject\nsession.end ${sandbox.folder("c")} ${sandbox.workspace} ${id}\n`,
  );
  expect([code, stderr]).toEqual([0, expect.stringContaining("failed with exit code 2:\nnoise")]);
  expect(model.requests.map(({ texts }) => texts.join().includes("noise"))).toEqual([false, false]);
});

test("an untrusted hook is skipped and named once, also one that appears while the conversation is live", async () => {
  const hook = { on: "turn_end", command: "touch ran" };
  const { model, sandbox, run, read, trust } = await createHooked({ project: [hook], trusted: false });
  expect((await run(["Done."])).stderr.match(/run the turn_end hook: touch ran/g)).toHaveLength(1);

  sandbox.write("gptme.toml", "");
  const view = await attach(sandbox, "c");
  sandbox.write("gptme.toml", configOf([hook]));
  model.reply("One.", "Two.", "Three.");
  await converse(view, "one");
  await converse(view, "two");
  expect([noticesOf(view).match(/run the turn_end hook: touch ran/g).length, read("ran")]).toEqual([1, null]);
  trust();
  await converse(view, "three");
  expect(read("ran")).toBe("");
});
