import { existsSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate } from "../support/model-server.ts";
import { needs } from "../support/needs.ts";
import { createSandbox, freePort, isAlive } from "../support/sandbox.ts";
import { attach, nextApproval, restartAsTurnEnds } from "../support/view.ts";
import { createWorld, promptsIn, shellCall } from "../support/world.ts";

test("-n runs chained prompts and their calls, asks for no title, and leaves no host", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(shellCall("echo made > made.txt; echo printed"), "First done.", "Second done.");
  const { code, stdout } = await sandbox.run("segue", ["-n", "--name", "c", "one", "-", "two"]);

  expect(code).toBe(0);
  expect(stdout).toMatch(/printed[\s\S]*First done\.\nSecond done\.\n$/);
  expect(readFileSync(join(sandbox.workspace, "made.txt"), "utf8")).toBe("made\n");
  expect(promptsIn(sandbox.log("c"))).toEqual(["one", "two"]);
  expect([model.requests.length, model.titleRequests.length, sandbox.daemons().length]).toEqual([3, 0, 0]);
});

test("JSON output is one message a line and nothing else", async () => {
  const { model, sandbox } = await createWorld();
  model.reply(shellCall("echo raw; echo more >&2"), "a\u2028b");
  const { stdout } = await sandbox.run("segue", ["-n", "--output-format", "json", "go"]);
  const lines = stdout
    .trimEnd()
    .split(/[\n\u2028]/)
    .map((line) => JSON.parse(line));

  expect(lines.map(({ type, role }) => `${type} ${role}`)).toEqual(
    ["user", "assistant", "system", "assistant"].map((role) => `message ${role}`),
  );
  expect(lines[2]).toMatchObject({ call_id: expect.any(String), metadata: { tool: "shell" } });
  expect(lines[3].content).toBe("a\u2028b");
});

test("answer output is the last reply's text alone", async () => {
  const { model, sandbox } = await createWorld();
  const last = { reasoning: "Pondering.", text: "It is\r\n**42**." };
  model.reply("First answer.", { text: "Looking.", ...shellCall("echo raw") }, last);
  const run = await sandbox.run("segue", ["-n", "--output-format", "answer", "one", "-", "two", "-", "/effort"]);
  expect(run).toEqual({ code: 0, stdout: "It is\r\n**42**.\n", stderr: "Effort: the model's default\n" });
});

test.each([
  ["fails", { status: 400 }, /400/],
  ["stops at the step limit", { text: "Looking.", ...shellCall("true") }, /no final answer/],
])("answer output is empty, with exit code 1, when the last turn %s", async (_, step, cause) => {
  const { model, sandbox } = await createWorld();
  model.reply("First answer.", step);
  const run = await sandbox.run("segue", ["-n", "--output-format=answer", "--max-steps=1", "one", "-", "two"]);
  expect(run).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(cause) });
});

test("--stdin waits for piped input after a run without it has given up", async () => {
  const { sandbox } = await createWorld();
  const patient = sandbox.start("segue", ["-n", "--stdin", "review"], { keepInput: true });
  const hasty = await sandbox.run("segue", ["-n", "review"], { keepInput: true });
  patient.child.stdin.end("late text");
  expect(hasty.stdout).toBe("Echo: review\n");
  expect((await patient.done).stdout).toContain("late text");
});

test("a typed path is attached, and a path in piped text is not", async () => {
  const { sandbox } = await createWorld();
  sandbox.write("typed.txt", "TYPED-BODY");
  sandbox.write("piped.txt", "PIPED-BODY");
  await sandbox.run("segue", ["-n", "--name", "c", "see ./typed.txt"], { input: "read ./piped.txt\n````\n" });
  const [prompt] = promptsIn(sandbox.log("c"));

  expect(prompt).toContain("TYPED-BODY");
  expect(prompt).not.toContain("PIPED-BODY");
  expect(prompt).toContain("`````stdin\nread ./piped.txt\n````\n\n`````");
});

test("piped input past the limit is refused before any request", async () => {
  const { model, sandbox } = await createWorld();
  const { code, stderr } = await sandbox.run("segue", ["-n", "go"], { input: "x".repeat(9 << 20) });
  expect([code, stderr, model.requests.length]).toEqual([2, "The piped input is over the limit of 8 MB.\n", 0]);
});

test.each([
  [401, 76],
  [404, 77],
  [429, 75],
  [400, 1],
])("a %i from the model exits %i, keeps the prompt and sends no later one", async (status, exitCode) => {
  const { model, sandbox } = await createWorld();
  model.reply(...Array(12).fill({ status, headers: { "retry-after": "0" } }));
  const { code, stderr } = await sandbox.run("segue", ["-n", "--name", "c", "kept", "-", "never"]);

  expect(code).toBe(exitCode);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(promptsIn(sandbox.log("c"))).toEqual(["kept"]);
});

test("an unreachable provider is named by its address", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const sandbox = await createSandbox({ MODEL: "local/x", OPENAI_BASE_URL: `http://${address}/v1` });
  expect(await sandbox.run("segue", ["-n", "hi"])).toMatchObject({ code: 1, stderr: expect.stringContaining(address) });
});

test("-n with no prompt, and JSON output with no -n, exit 1", async () => {
  const { sandbox } = await createWorld();
  expect((await sandbox.run("segue", ["-n"])).code).toBe(1);
  expect((await sandbox.run("segue", ["--output-format", "json"])).code).toBe(1);
});

test("the step limit ends a turn that would go on", async () => {
  needs("git");
  const { model, sandbox } = await createWorld();
  model.reply(...Array(5).fill(shellCall("true")));
  const { stderr } = await sandbox.run("segue", ["-n", "--max-steps", "2", "go"]);
  expect([stderr, model.requests.length]).toEqual(["Stopped at the step limit of 2.\n", 2]);
});

test("with its workspace gone, -n exits 2 naming -w, and -w lets it go on", async () => {
  const { sandbox } = await createWorld();
  sandbox.recorded("native-tools");
  const refused = await sandbox.run("segue", ["-n", "--name", "native-tools", "hi"]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/native-tools is gone.*-w/) });
  expect(await sandbox.run("segue", ["-n", "--name", "native-tools", "-w", ".", "hi"])).toMatchObject({
    code: 0,
    stdout: "Echo: hi\n",
  });
});

test("-r goes on in this workspace's newest conversation with its saved settings, and ls finds it", async () => {
  const { model, sandbox } = await createWorld();
  const flags = ["-m", "local/saved", "-t", "read", "--allow-hosts", "a.example", "--agent-path", sandbox.home];
  await sandbox.run("segue", ["-n", "--name", "here", ...flags, "about zebras"]);
  await sandbox.run("segue", ["-n", "--name", "elsewhere", "other"], { cwd: sandbox.home });
  await sandbox.run("segue", ["-n", "-r", "again"], { env: { GPTME_ALLOW_HOSTS: "wider.example" } });

  expect(promptsIn(sandbox.log("here"))).toEqual(["about zebras", "again"]);
  const { body } = model.requests.at(-1);
  expect([body.model, body.tools.map((tool) => tool.function.name)]).toEqual(["saved", ["read"]]);
  expect((await attach(sandbox, "here")).state.settings).toMatchObject({
    allowHosts: ["a.example"],
    agentPath: sandbox.home,
  });
  expect((await sandbox.run("segue", ["ls", "--search", "ZEBRAS"])).stdout).toMatch(/^NAME.*\nhere .*\n$/);
});

test("-- makes a subcommand's name a prompt", async () => {
  const { sandbox } = await createWorld();
  expect((await sandbox.run("segue", ["--", "ps"])).stdout).toBe("Echo: ps\n");
});

test("-n on a live conversation approves its own turn, and no one else's", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  const held = gate();
  model.reply(
    { text: ["Wait", held], ...shellCall("touch mine") },
    "Declined then.",
    shellCall("touch scripts"),
    "Script done.",
  );
  await view.submit("mine");
  const script = sandbox.start("segue", ["-n", "-y", "--name", "c", "the script's"]);
  await expect.poll(() => view.state.queue.prompts.length).toBe(1);
  held.open();
  await view.request("approval/answer", { id: (await nextApproval(view)).id, answer: { kind: "no" } });

  const { code, stdout } = await script.done;
  expect([code, stdout.includes("Declined then."), stdout.includes("Script done.")]).toEqual([0, false, true]);
  expect(["mine", "scripts"].map((file) => existsSync(join(sandbox.workspace, file)))).toEqual([false, true]);
  expect(view.state.permissions.mode).toBe("ask");
});

test.each(["SIGINT", "SIGKILL"])("ending a script with %s ends its command", async (signal) => {
  const { model, sandbox } = await createWorld();
  model.reply(shellCall("sh -c 'echo $$ > pid; exec sleep 600'"));
  const script = sandbox.start("segue", ["-n", "go"]);
  const pid = () => Number(readFileSync(join(sandbox.workspace, "pid"), "utf8"));
  await expect.poll(pid).toBeGreaterThan(0);
  script.child.kill(signal);

  expect((await script.done).code).toBe(signal === "SIGINT" ? 130 : null);
  await expect.poll(() => isAlive(pid())).toBe(false);
});

test("-n skips a workspace's untrusted settings with a warning", async () => {
  const { sandbox } = await createWorld();
  sandbox.write("gptme.toml", '[prompt]\ncontext_cmd = "touch ran"\n');
  const { code, stderr } = await sandbox.run("segue", ["-n", "-y", "hi"]);
  expect([code, existsSync(join(sandbox.workspace, "ran"))]).toEqual([0, false]);
  expect(stderr).toMatch(/untrusted[\s\S]*touch ran/);
});

test("the default tools are not listed in the config, since gptme refuses a browser tool that it cannot run", async () => {
  const { sandbox } = await createWorld();
  await sandbox.run("segue", ["-n", "--name", "plain", "hi"]);
  await sandbox.run("segue", ["-n", "--name", "chosen", "hi"], { env: { TOOL_ALLOWLIST: "shell,read" } });
  const config = (id) => readFileSync(join(sandbox.folder(id), "config.toml"), "utf8");
  expect(config("plain")).toMatch(/^(?!.*tools).*model = "local\/mock"/s);
  expect(config("chosen")).toMatch(/tools = \[ ?"shell", "read" ?\]/);
});

test("piped text is never run by a !command: it joins the first prompt for the model, or is refused", async () => {
  const { sandbox } = await createWorld();
  const input = "touch ran\n";
  const [refused] = await Promise.all([
    sandbox.run("segue", ["-n", "!wc -l"], { input }),
    sandbox.run("segue", ["-n", "--name", "c", "!true", "-", "review"], { input }),
  ]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("takes no piped input") });
  expect(promptsIn(sandbox.log("c"))).toEqual(["!true", expect.stringMatching(/^review.*touch ran/s)]);
  expect(existsSync(join(sandbox.workspace, "ran"))).toBe(false);
});

test("a script's host serves a script that joins it to the end, and leaves a person's prompt to the next host", async () => {
  const { model, sandbox } = await createWorld();
  const held = gate();
  model.reply({ text: ["One", held], ...shellCall("true") }, "Done", "Two", shellCall("touch x"));
  const first = sandbox.start("segue", ["-n", "--name", "c", "one"]);
  await held.reached;
  const view = await attach(sandbox, "c");
  await view.submit("mine", { steer: true });
  const second = sandbox.start("segue", ["-n", "--name", "c", "two"]);
  await expect.poll(() => view.state.queue.prompts.length).toBe(2);
  held.open();

  expect(await Promise.all([first.done, second.done])).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/^One\n.*Done\n$/s) },
    { code: 0, stdout: "Two\n" },
  ]);
  expect((await nextApproval(view)).preview.text).toBe("touch x");
});

async function scriptInMidReply() {
  const { model, sandbox } = await createWorld();
  const held = gate();
  model.reply({ text: ["One ", held, "two"] });
  const script = sandbox.start("segue", ["-n", "--name", "c", "go"]);
  await held.reached;
  const finish = async () => {
    held.open();
    expect(await script.done).toMatchObject({ code: 0, stdout: "One two\n" });
  };
  return { sandbox, pid: script.child.pid, finish };
}

test("a script's host makes its socket again after a sweep, and measures the context for a person who joins", async () => {
  const { sandbox, pid, finish } = await scriptInMidReply();
  const { runtime } = sandbox.places;
  rmSync(runtime, { recursive: true, maxRetries: 5 });
  await expect.poll(() => readdirSync(runtime).some((name) => name.endsWith(".sock"))).toBe(true);
  const view = await attach(sandbox, "c");
  await expect.poll(() => view.state.context?.used).toBeGreaterThan(0);
  expect(sandbox.hostPid("c")).toBe(pid);
  await finish();
});

test("a script's host takes the new name of its folder while the model is silent", async () => {
  const { sandbox, pid, finish } = await scriptInMidReply();
  // The reply so far is saved once, and that write would notice the rename too.
  await expect.poll(() => existsSync(join(sandbox.folder("c"), "segue.json"))).toBe(true);
  renameSync(sandbox.folder("c"), sandbox.folder("d"));
  await expect.poll(() => sandbox.hostPid("d")).toBe(pid);
  await finish();
  expect([sandbox.log("d").at(-1).content, existsSync(sandbox.folder("c"))]).toEqual(["One two", false]);
});

test("a script's next prompt follows a person's /restart to the new host, and is printed and run once", async () => {
  const { model, sandbox } = await createWorld();
  const held = gate();
  model.reply({ text: ["One", held] });
  const view = await attach(sandbox, "c");
  const script = sandbox.start("segue", ["-n", "--name", "c", "go", "-", "next"]);
  await held.reached;
  await restartAsTurnEnds(view, held);
  expect(await script.done).toMatchObject({ code: 0, stdout: "One\nEcho: next\n" });
  expect(promptsIn(sandbox.log("c"))).toEqual(["go", "next"]);
});

test("a signal that meets a prompt on its way stops that turn, quietly", async () => {
  const { model, sandbox } = await createWorld();
  const [first, never] = [gate(), gate()];
  model.reply({ text: ["One", first] }, { text: [never] });
  const view = await attach(sandbox, "c");
  const script = sandbox.start("segue", ["-n", "--name", "c", "go", "-", "next"]);
  await first.reached;
  // The script sees its first turn end only once the host is stopped, so its next prompt waits in the socket.
  script.child.kill("SIGSTOP");
  first.open();
  await expect.poll(() => [sandbox.log("c").at(-1).content, view.state.turn]).toEqual(["One", null]);
  const host = sandbox.hostPid("c");
  process.kill(host, "SIGSTOP");
  let printed = "";
  script.child.stdout.on("data", (text) => (printed += text));
  script.child.kill("SIGCONT");
  await expect.poll(() => printed).toMatch(/\n$/);
  script.child.kill("SIGINT");
  process.kill(host, "SIGCONT");
  expect(await script.done).toEqual({ code: 130, stdout: "One\n", stderr: expect.not.stringContaining("Error") });
});

test("a conversation's config that cannot be reached is named in one line", async () => {
  const { sandbox } = await createWorld();
  await sandbox.run("segue", ["-n", "--name", "c", "hi"]);
  const file = join(sandbox.folder("c"), "config.toml");
  rmSync(file);
  symlinkSync(file, file);
  const run = await sandbox.run("segue", ["-n", "--name", "c", "hi"]);
  expect(run).toMatchObject({ code: 2, stderr: expect.stringMatching(/^Could not read .*config.toml: .*\n$/) });
});

test("a view that attaches after a script's turn finds the context measured anew", async () => {
  const { sandbox } = await createWorld();
  const api = await attach(sandbox, "c", { kind: "api" });
  const person = await attach(sandbox, "c");
  await expect.poll(() => api.state.context).not.toBeNull();
  const before = api.state.context.used;
  person.close();
  await expect.poll(() => api.state.views.length).toBe(1);
  await sandbox.run("segue", ["-n", "--name", "c", "word ".repeat(5000)]);
  await expect.poll(() => api.state.context.used).not.toBe(before);
});

async function personsTurn(env) {
  const { model, sandbox } = await createWorld();
  const held = gate();
  model.reply({ text: ["One", held] });
  const view = await attach(sandbox, "c", { env: env?.(sandbox) });
  await view.submit("mine");
  await held.reached;
  return { sandbox, view, held, script: sandbox.start("segue", ["-n", "--name", "c", "the script's"]) };
}

test("a script's queued prompt that a /restart cuts off is held, and does not run without the script", async () => {
  const { sandbox, view, held, script } = await personsTurn();
  await expect.poll(() => view.state.queue.prompts.length).toBe(1);
  await restartAsTurnEnds(view, held);
  expect((await script.done).code).toBe(1);
  await view.startNextHost();
  expect([view.state.queue.prompts.map(({ held }) => held), promptsIn(sandbox.log("c"))]).toEqual([[true], ["mine"]]);
});

test("a script ends when its host dies between saving its prompt and saying so", async () => {
  const dying = `const fs = require("node:fs"), { renameSync } = fs;
    fs.renameSync = (from, to) => {
      renameSync(from, to);
      if (to.endsWith("segue.json") && fs.readFileSync(to, "utf8").includes("the script's")) process.kill(process.pid, 9);
    };`;
  const { sandbox, script } = await personsTurn(({ write }) => ({
    NODE_OPTIONS: `--require ${write("dying.cjs", dying)}`,
  }));
  expect(await script.done).toMatchObject({ code: 1, stderr: expect.stringContaining("it was not sent") });
  expect(promptsIn(sandbox.log("c"))).toEqual(["mine"]);
});
