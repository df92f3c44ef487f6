import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { awaitsPlanAnswer } from "../../src/protocol/state.ts";
import { startServer } from "../support/server.ts";
import { attach, command, converse, editWith, nextApproval, noticesOf } from "../support/view.ts";
import { promptsIn, shellCall } from "../support/world.ts";
import { call, createProject, needsSandbox } from "./support.ts";

needsSandbox();

const inMode = (approvalMode) => ({ settings: { approvalMode } });
const answer = async (view, given) =>
  view.request("approval/answer", { id: (await nextApproval(view)).id, answer: given });
const resultsIn = (sandbox) =>
  sandbox
    .log("c")
    .flatMap(({ metadata, content }) => (metadata?.segue?.result ? [content.replace(/^Ran command: .*\n/, "")] : []));
const idle = (view) => expect.poll(() => view.state.turn).toBeNull();
const running = (word) =>
  execFileSync("ps", ["-A", "-o", "args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.startsWith(word));

test("a call outside always asks, and has the shell's directory but not its variables or the workspace's programs", async () => {
  const { model, sandbox, exists } = await createProject({ MY_API_KEY: "mine" });
  chmodSync(sandbox.write("bin/tool", "#!/bin/sh\necho planted"), 0o755);
  sandbox.env.PATH = `${sandbox.workspace}/bin:${sandbox.env.PATH}`;
  const outside = call("shell", {
    command: 'touch ~/made; echo "[$X] [$HTTP_PROXY] $MY_API_KEY $PWD"; tool',
    outside: true,
  });
  model.reply(shellCall("export X=1; mkdir sub; cd sub"), outside, shellCall("echo $X; tool"), "Done.");
  const view = await attach(sandbox, "c", inMode("sandbox"));
  const ended = converse(view, "go", { turn: { autoApprove: true } });
  expect(await nextApproval(view)).toMatchObject({
    grant: null,
    question: expect.stringContaining("outside the sandbox"),
  });
  await answer(view, { kind: "yes" });
  await ended;
  expect(resultsIn(sandbox).slice(1)).toEqual(
    [/\[\] \[\] mine .*\/sub\n.*tool: command not found/, /1\nplanted/].map((text) => expect.stringMatching(text)),
  );
  await converse(view, "!touch ~/by-user");
  expect([exists("../home/made"), exists("../home/by-user")]).toEqual([true, true]);
});

test("a change of mode starts a new shell in the same directory, and ends the sandbox's jobs", async () => {
  const { model, sandbox } = await createProject({ MY_API_KEY: "mine" });
  const report = shellCall('echo "[$X] [$MY_API_KEY] $PWD"');
  model.reply(
    shellCall("export X=outer; mkdir sub; cd sub"),
    "Done.",
    report,
    shellCall("export X=inner"),
    shellCall("bg sleep 4711"),
    "Done.",
    report,
    "Done.",
  );
  const view = await attach(sandbox, "c", inMode("auto"));
  await converse(view, "one");
  await view.submit("/approvals sandbox");
  await converse(view, "two");
  expect(model.requests.at(-1).texts.join()).toMatch(/You are in sandbox mode.*The shell was reset/s);
  await view.submit("/approvals auto");
  await converse(view, "three");
  expect([resultsIn(sandbox)[1], resultsIn(sandbox).at(-1)]).toEqual(
    [/\[\] \[\] .*\/sub/, /\[\] \[mine\] .*\/sub/].map((text) => expect.stringMatching(text)),
  );
  await expect.poll(() => view.state.jobs).toBe(0);
});

test("an interrupt keeps the confined shell, a killed sandbox is replaced, and a killed host takes all with it", async () => {
  const { model, sandbox, exists } = await createProject();
  const mark = `sleep 9${process.pid}`;
  model.reply(
    shellCall(`KEPT=yes; touch begun; ${mark}; touch never`),
    shellCall(`echo $KEPT; ${mark} & echo pid $!`),
    shellCall("jobs"),
    shellCall("kill -9 -1"),
    shellCall(`setsid ${mark} >/dev/null & touch ~/out`),
    "Done.",
  );
  const view = await attach(sandbox, "c", inMode("sandbox"));
  const ended = converse(view, "go");
  await expect.poll(() => exists("begun")).toBe(true);
  await view.interrupt();
  await ended;
  await converse(view, "go on");
  const [, started, listed, , last] = resultsIn(sandbox);
  expect([started, listed, last]).toEqual(
    [/yes/, `PID ${/pid (\d+)/.exec(started)[1]} running`, /Read-only/].map((text) => expect.stringMatching(text)),
  );
  await expect.poll(() => running(mark)).toHaveLength(1);

  const { epoch } = view.state;
  process.kill(sandbox.hostPid("c"), "SIGKILL");
  await expect.poll(() => [running(mark), view.state.epoch === epoch]).toEqual([[], false]);
  expect([view.state.permissions.mode, exists("never")]).toEqual(["sandbox", false]);
});

test("the first approval offers the sandbox, once, and a yes is saved and runs the call in it", async () => {
  const { model, sandbox, exists, read } = await createProject();
  model.reply(shellCall("touch in ~/out"), "Done.");
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  expect(await nextApproval(view)).toMatchObject({ offersSandbox: true });
  await answer(view, { kind: "sandbox" });
  await ended;
  expect([exists("in"), exists("../home/out"), read(join(sandbox.places.config, "config.local.toml"))]).toEqual([
    true,
    false,
    expect.stringContaining('approvals = "sandbox"'),
  ]);
  expect((await attach(sandbox, "d")).state.permissions.mode).toBe("sandbox");
});

test("another answer ends the offer", async () => {
  const { model, sandbox } = await createProject();
  model.reply(shellCall("touch a"), "Done.", shellCall("touch b"));
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  await answer(view, { kind: "yes" });
  await ended;
  const other = await attach(sandbox, "d");
  await other.submit("go");
  expect((await nextApproval(other)).offersSandbox).toBeUndefined();
  await expect(answer(other, { kind: "sandbox" })).rejects.toThrow("does not offer");
});

test("a call that waits is judged anew when the mode changes", async () => {
  const { model, sandbox, exists } = await createProject();
  model.reply(call("save", { path: "b", content: "x" }), "A plan.");
  const view = await attach(sandbox, "c");
  const ended = converse(view, "go");
  await nextApproval(view);
  await view.submit("/approvals plan");
  await ended;
  expect([exists("b"), resultsIn(sandbox)]).toEqual([false, [expect.stringContaining("plan mode changes nothing")]]);
});

test("the config's mode is for people: a bare -n and the API run as they would without it", async () => {
  const { model, sandbox, run, exists } = await createProject();
  sandbox.write("../home/.config/gptme/config.toml", '[plugin.segue]\napprovals = "Plan"\n');
  await run(["touch ~/by-script"], { args: [] });
  const server = await startServer(sandbox);
  const base = "/api/v2/conversations/api";
  const json = { messages: [{ role: "user", content: "go" }], config: { chat: { workspace: sandbox.workspace } } };
  const { session_id } = await (await server.fetch(base, { method: "PUT", json })).json();
  model.reply(shellCall("touch ~/by-api"), "Done.");
  await server.fetch(`${base}/step`, { method: "POST", json: { session_id, auto_confirm: true } });
  await expect.poll(() => [exists("../home/by-script"), exists("../home/by-api")]).toEqual([true, true]);
  expect((await attach(sandbox, "c")).state.permissions.mode).toBe("plan");
});

test("a chosen mode comes back with the conversation, but auto does not", async () => {
  const { sandbox } = await createProject();
  const reopenedAfter = async (mode) => {
    const view = await attach(sandbox, "c");
    await view.submit(`/approvals ${mode}`);
    view.close();
    await sandbox.run("segue", ["stop", "c"]);
    await sandbox.run("segue", ["-n", "--name", "c", "hello"]);
    const again = await attach(sandbox, "c");
    again.close();
    return again.state.permissions.mode;
  };
  expect([await reopenedAfter("plan"), await reopenedAfter("auto")]).toEqual(["plan", "ask"]);
});

test("a plan is sent back, edited and accepted, once, into the mode that is chosen", async () => {
  const { model, sandbox, exists } = await createProject();
  model.reply("Plan A.", "Plan B.", shellCall("touch done"), "Done.");
  const [view, other] = [await attach(sandbox, "c", inMode("plan")), await attach(sandbox, "c", { kind: "web" })];
  await expect(view.submit("/plan")).rejects.toThrow("No plan waits");
  await converse(view, "think");
  expect(awaitsPlanAnswer(view.state)).toBe(true);
  await view.submit("/plan back shorter");
  await idle(view);
  await editWith(view, "/plan edit", (text) => `${text} And test it.`);
  await expect.poll(() => other.state.history.revision).toBe(view.state.history.revision);
  const clicks = await Promise.allSettled([view, other].map((each) => each.submit("/plan accept sandbox")));
  await expect.poll(() => exists("done")).toBe(true);
  await idle(view);
  expect(clicks.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  expect(promptsIn(sandbox.log("c"))).toEqual([
    "think",
    "Change the plan: shorter",
    expect.stringContaining("I have edited the plan"),
  ]);
  expect([view.state.permissions.mode, awaitsPlanAnswer(view.state), model.requests[2].texts.at(-2)]).toEqual([
    "sandbox",
    false,
    "Plan B. And test it.",
  ]);
});

test("a script plans, and then accepts its plan", async () => {
  const { model, sandbox, exists } = await createProject();
  model.reply(shellCall("touch early"), "The plan.", shellCall("touch late ~/out"), "Done.");
  const { code } = await sandbox.run("segue", ["-n", "--approvals", "plan", "think", "-", "/plan accept sandbox"]);
  expect([code, ["early", "late", "../home/out"].filter(exists)]).toEqual([0, ["late"]]);
});

test("with no sandbox the mode is refused by flag and command, a config's runs no turn, and /doctor says why", async () => {
  const { sandbox, model } = await createProject();
  sandbox.env.PATH = "";
  await expect(attach(sandbox, "flag", inMode("sandbox"))).rejects.toThrow("Install bubblewrap");
  const view = await attach(sandbox, "c");
  await expect(view.submit("/approvals plan")).rejects.toThrow("Install bubblewrap");
  expect([view.state.permissions.mode, await command(view, "/doctor")]).toEqual([
    "ask",
    expect.stringMatching(/sandbox +none .*bubblewrap/),
  ]);

  sandbox.write("../home/.config/gptme/config.toml", '[plugin.segue]\napprovals = "sandbox"\n');
  const configured = await attach(sandbox, "d");
  const asked = model.requests.length;
  expect(await converse(configured, "go")).toMatchObject({ kind: "failed" });
  expect([model.requests.length, noticesOf(configured)]).toEqual([asked, expect.stringContaining("/approvals ask")]);
});
