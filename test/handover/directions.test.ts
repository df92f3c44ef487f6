import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { browserTest, recordingBrowser } from "../support/browser.ts";
import { gate } from "../support/model-server.ts";
import { openTerminal } from "../support/pty.ts";
import { attach } from "../support/view.ts";
import { createWorld, promptsIn, said, shellCall, untilFile } from "../support/world.ts";

/** One user at a terminal and a browser, who is in one interface at a time. */
async function openUser(sandbox, page, first, id = "c") {
  const browser = recordingBrowser(sandbox);
  const terminal = openTerminal(sandbox, first === "tui" ? "segue-tui" : "segue", ["--name", id]);
  // An API client neither keeps a host nor takes a draft, so it can watch without changing what happens.
  await expect.poll(() => sandbox.hostPid(id)).toBeDefined();
  const { state } = await attach(sandbox, id, { kind: "api" }).then((link) => ({ state: () => link.state }));
  const terminalView = () => state().views.find(({ kind }) => kind === "cli" || kind === "tui");
  await terminal.waitFor(/mock|local\/x/);

  const user = {
    at: first === "web" ? "cli" : first,
    terminal,
    state,
    async send(text) {
      if (user.at !== "web") return terminal.enter(text);
      await page.locator("textarea").fill(text);
      await page.keyboard.press("Enter");
    },
    sees: (text) =>
      user.at === "web" ? expect.poll(() => page.locator("body").innerText()).toContain(text) : terminal.waitFor(text),
    approve: () =>
      user.at === "web"
        ? page
            .getByRole("button", { name: /^Approve/ })
            .first()
            .click()
        : terminal.type("y"),
    async moveTo(target) {
      const links = browser.opened().length;
      // What the last interface drew must not pass for what the next one shows.
      if (target === "cli" && user.at === "web") terminal.emulator.clear();
      await user.send(`/restart ${target}`);
      if (target === "web") {
        await expect.poll(() => browser.opened().length).toBe(links + 1);
        await page.goto("about:blank");
        await page.goto(browser.opened().at(-1));
        await expect.poll(() => terminalView()?.parked).toBe(true);
      } else {
        await expect.poll(terminalView).toMatchObject({ kind: target, parked: false });
        await expect.poll(terminal.isAltScreen).toBe(target === "tui");
      }
      user.at = target;
    },
  };
  if (first === "web") await user.moveTo("web");
  return user;
}

browserTest("a conversation that gptme wrote goes on in the CLI, the TUI and the browser", async ({ page }) => {
  const { model, sandbox } = await createWorld();
  sandbox.recorded("native-tools");
  const before = sandbox.log("native-tools");
  const held = gate();
  model.reply({ text: ["Let me ", held, "check."], ...shellCall("echo $((6 * 7)) | tee answer") }, "It is 42.");
  const user = await openUser(sandbox, page, "cli", "native-tools");
  await user.sees("All done.");
  await user.sees("current directory");
  await user.send("y");
  await expect.poll(() => user.state().settings.workspace).toBe(sandbox.workspace);

  await user.send("in the CLI");
  await user.sees("Let me");
  held.open();
  await user.sees("tee answer");
  await expect.poll(() => user.state().approvals).not.toEqual([]);
  await user.approve();
  await user.sees("It is 42.");
  for (const [target, prompt] of [
    ["tui", "in the TUI"],
    ["web", "in the browser"],
  ]) {
    await user.moveTo(target);
    await user.sees("It is 42.");
    await user.send(prompt);
    await user.sees(`Echo: ${prompt}`);
  }

  expect(readFileSync(join(sandbox.workspace, "answer"), "utf8")).toBe("42\n");
  expect(sandbox.log("native-tools").slice(0, before.length)).toEqual(before);
  const history = [
    ...[
      "You are a test agent.",
      "Create hello.py and patch it",
      "Saved to hello.py",
      "Patch successfully",
      "All done.",
    ],
    ...["in the CLI", "Let me check.", "42", "It is 42.", "in the TUI", "Echo: in the TUI", "in the browser"],
  ];
  expect(model.requests.at(-1).texts.join("\n")).toMatch(new RegExp(history.join("[^]*")));
});

/** Each brings the conversation to a moment, and returns what must hold once the user has moved. */
const moments = {
  async idle({ user }, tag) {
    await user.send(`before ${tag}`);
    await user.sees(`Echo: before ${tag}`);
    return async () => {
      await user.sees(`Echo: before ${tag}`);
      await user.send(`after ${tag}`);
      await user.sees(`Echo: after ${tag}`);
    };
  },

  async streaming({ user, model, sandbox }, tag) {
    const held = gate();
    model.reply({ text: [`Begun ${tag} `, held, "and ended."] });
    await user.send(`stream ${tag}`);
    await user.sees(`Begun ${tag}`);
    await user.send(`queued ${tag}`);
    await expect.poll(() => user.state().queue.prompts).toHaveLength(1);
    const requests = model.requests.length;
    return async () => {
      await user.sees(`Begun ${tag}`);
      await user.sees(`queued ${tag}`);
      held.open();
      await user.sees(`Echo: queued ${tag}`);
      await expect
        .poll(() => said(sandbox.log("c")).slice(-4, -1))
        .toEqual([`user: stream ${tag}`, `assistant: Begun ${tag} and ended.`, `user: queued ${tag}`]);
      expect(model.requests).toHaveLength(requests + 1);
    };
  },

  async "running a tool"({ user, model, sandbox }, tag) {
    model.reply(shellCall(`echo run >> ${tag}.runs; echo so-far-$((1 + 1))-${tag}; ${untilFile(tag)}`), `Ran ${tag}.`);
    await user.send(`run ${tag}`);
    await user.sees(`${tag}.runs`);
    await expect.poll(() => user.state().approvals).not.toEqual([]);
    await user.approve();
    await user.sees(`so-far-2-${tag}`);
    return async () => {
      await user.sees(`so-far-2-${tag}`);
      sandbox.write(tag, "");
      await user.sees(`Ran ${tag}.`);
      expect(readFileSync(join(sandbox.workspace, `${tag}.runs`), "utf8")).toBe("run\n");
    };
  },

  async "awaiting approval"({ user, model, sandbox }, tag) {
    model.reply(shellCall(`echo run >> ${tag}.runs`), `Approved ${tag}.`);
    await user.send(`ask ${tag}`);
    await expect.poll(() => user.state().approvals).not.toEqual([]);
    await user.sees(`${tag}.runs`);
    return async () => {
      await user.sees(`${tag}.runs`);
      await user.approve();
      await user.sees(`Approved ${tag}.`);
      expect(readFileSync(join(sandbox.workspace, `${tag}.runs`), "utf8")).toBe("run\n");
    };
  },
};

/** From the CLI, this takes each of the six directions once. */
const ROUTE = ["tui", "web", "cli", "web", "tui", "cli"];

for (const [name, reach] of Object.entries(moments)) {
  browserTest(`all six directions lose nothing while ${name}`, async ({ page }) => {
    const world = await createWorld();
    const user = await openUser(world.sandbox, page, "cli");
    const pid = world.sandbox.hostPid("c");
    for (const target of ROUTE) {
      const check = await reach({ ...world, user }, `${user.at}-to-${target}`);
      await user.moveTo(target);
      await check();
      await expect.poll(() => user.state().turn).toBeNull();
    }
    const prompts = promptsIn(world.sandbox.log("c"));
    expect(new Set(prompts).size).toBe(prompts.length);
    expect(world.sandbox.hostPid("c")).toBe(pid);
  });
}

browserTest("the approval mode, the model and the shell's state are the same in every interface", async ({ page }) => {
  const { model, sandbox } = await createWorld();
  const user = await openUser(sandbox, page, "cli");
  await user.send("/approvals auto");
  await user.send("!mkdir sub; cd sub; COUNT=0; sleep 600 & JOB=$!");
  for (const [at, target] of ["tui", "web", "cli"].entries()) {
    await user.moveTo(target);
    await user.sees("auto");
    await user.send(`/model local/chosen-in-${target}`);
    await user.sees(`local/chosen-in-${target}`);
    model.reply(shellCall('kill -0 $JOB && echo "count=$((++COUNT)) in $PWD"'), `Counted in ${target}.`);
    await user.send("count");
    await user.sees(`Counted in ${target}.`);
    expect(model.requests.at(-1).body.model).toBe(`chosen-in-${target}`);
    expect(model.requests.at(-1).texts.at(-1)).toContain(`count=${at + 1} in ${sandbox.workspace}/sub`);
  }
});

browserTest("with no terminal parked, the browser shows the command that opens one", async ({ page }) => {
  const { sandbox } = await createWorld();
  const user = await openUser(sandbox, page, "web");
  user.terminal.type("\x04");
  expect(await user.terminal.exited).toBe(0);
  await user.send("/restart tui");
  await user.sees("segue-tui --name c");
});
