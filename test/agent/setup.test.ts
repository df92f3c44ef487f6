import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gate, startModelServer } from "../support/model-server.ts";
import { keys, openTerminal } from "../support/pty.ts";
import { createSandbox, freePort } from "../support/sandbox.ts";
import { attach, command, converse, noticesOf } from "../support/view.ts";
import { said } from "../support/world.ts";

/** A conversation with no model, whose view gives these answers and then dismisses every question. */
async function unconnected(answers, env = {}) {
  const model = await startModelServer();
  const sandbox = await createSandbox(env);
  const view = await attach(sandbox, "c");
  const [left, asked] = [answers(model), []];
  view.handlers.ask = async (question) => asked.push(question) && (left.shift() ?? null);
  return { model, sandbox, view, asked, saved: join(sandbox.places.config, "config.local.toml") };
}

const offered = async (view, typed) =>
  (await view.request("input/complete", { text: `/model ${typed}` })).items.map(({ value }) => value);

test.each([
  [true, ["local-key", "mock"]],
  [false, ["mock", "local-key"]],
])(
  "a local server that wants a key (for its list too: %s) is given one, and the kept prompt is sent",
  async (list, rest) => {
    const { model, sandbox, view, asked, saved } = await unconnected(({ url }) => ["local", url, ...rest]);
    model.requireKey("local-key", { list });
    expect(await converse(view, "first")).toMatchObject({ kind: "failed" });
    await view.submit("/setup");

    await expect.poll(() => said(sandbox.log("c"))).toEqual(["user: first", "assistant: Echo: first"]);
    expect(asked.filter(({ secret }) => secret)).toHaveLength(1);
    expect(readFileSync(saved, "utf8")).toContain('LOCAL_API_KEY = "local-key"');
  },
);

test("a new address is not sent the key of the last one", async () => {
  const env = { LOCAL_API_KEY: "old-key", OPENAI_BASE_URL: "http://old.invalid" };
  const { model, view } = await unconnected(({ url }) => ["local", url, "mock"], env);
  await view.submit("/setup");
  expect(model.requests[0].headers.authorization).toBeUndefined();
});

test("Azure is asked for its endpoint, key and deployment", async () => {
  const { model, view } = await unconnected(({ url }) => ["azure", url, "az", "prod"]);
  await view.submit("/setup");
  expect([view.state.settings.model, model.requests[0].headers["api-key"]]).toEqual(["azure/prod", "az"]);
});

test("a trial that hangs can be stopped, and nothing is saved", async () => {
  const { model, view, asked, saved } = await unconnected(({ url }) => ["local", url, "mock"]);
  const held = gate();
  model.reply({ text: [held] });
  const ended = view.submit("/setup");
  await held.reached;
  await expect.poll(() => noticesOf(view)).toContain("Trying");
  await view.interrupt();
  await ended;
  expect([noticesOf(view), asked.length, existsSync(saved)]).toEqual([expect.stringContaining("cancelled"), 3, false]);
});

test("an address where nothing answers is said to be so, before any model is asked for", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const { view, asked } = await unconnected(() => ["local", address]);
  await view.submit("/setup");
  expect(noticesOf(view)).toContain("connection refused");
  expect(asked.map(({ kind }) => kind)).toEqual(["choice", "text", "choice"]);
});

test("the models on offer are the local server's, and those with no key only when nothing else matches", async () => {
  const model = await startModelServer();
  const sandbox = await createSandbox({ MODEL: "local/mock", OPENAI_BASE_URL: model.url, OPENAI_API_KEY: "dummy" });
  const view = await attach(sandbox, "c");
  expect(await offered(view, "")).toEqual(["local/mock", "local/other", "tour"]);
  expect(await offered(view, "sonnet")).toContain("anthropic/claude-sonnet-5-6");
  expect(await command(view, "/models")).toMatch(/^local\/mock.*\nlocal\/other.*\ntour.*$/);

  await model.close();
  await view.submit("/models");
  expect(noticesOf(view)).toContain("does not answer");
});

test("a prompt given at launch waits for the set-up, and one typed during the trial follows it", async () => {
  const model = await startModelServer();
  const sandbox = await createSandbox();
  const held = gate();
  model.reply({ text: [held, "OK"] });
  const terminal = openTerminal(sandbox, "segue", ["--name", "c", "first"]);
  await terminal.waitFor("Your prompt is kept");
  for (const [question, answer] of [
    ["Which provider?", "local"],
    ["address", model.url],
    ["Which model?", "mock"],
    ["Trying", "second"],
  ]) {
    await terminal.waitFor(question);
    terminal.type(answer + keys.enter);
  }
  const watcher = await attach(sandbox, "c");
  await expect.poll(() => watcher.state.queue.prompts).toHaveLength(1);
  held.open();
  await terminal.waitFor(/Echo: first[\s\S]*Echo: second/);
});
