import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { gate } from "../support/model-server.ts";

export const PRICED = "anthropic/claude-sonnet-4-6";
/** A cent and a half on that model. */
export const COSTLY = { usage: { input: 0, output: 1000 } };

/** A reply that calls the tool once for each order. A string is a task, and the subagent's name too. */
export const delegates = (...orders) => ({
  calls: orders.map((order) => ({
    name: "subagent",
    input: typeof order === "string" ? { task: order, name: order } : order,
  })),
});

export const saves = (path, content) => ({ calls: [{ name: "save", input: { path, content } }] });

/** A step that stops in the middle of its text, until it is opened. */
export function pause(before = "Half", after = " done.") {
  const held = gate();
  return { ...held, text: [before, held, after] };
}

/**
 * Gives each conversation its own steps, since those that run side by side ask in any order. A conversation is known
 * by its first prompt. `asked` has the requests of each.
 */
export function play(model, scripts) {
  const asked = {};
  const route = (request) => {
    model.reply(route);
    const key = request.texts.find((text) => Object.hasOwn(scripts, text));
    asked[key] = [...(asked[key] ?? []), request];
    const step = scripts[key]?.shift();
    return typeof step === "function" ? step(request) : step;
  };
  model.reply(route);
  return asked;
}

export const resultsIn = (sandbox, id) =>
  sandbox
    .log(id)
    .flatMap(({ content, metadata }) => (metadata?.segue?.result ? { content, ...metadata.segue.result } : []));

export const offered = ({ body }) => body.tools.map((tool) => tool.function.name);

export const has = (sandbox, name) => existsSync(join(sandbox.workspace, name));

export const liveHosts = (sandbox) =>
  sandbox
    .daemons()
    .flatMap(({ conversation }) => conversation ?? [])
    .sort();

export const onlyLive = (sandbox, ...ids) => expect.poll(() => liveHosts(sandbox)).toEqual(ids);
