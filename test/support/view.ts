import { expect, onTestFinished } from "vitest";
import { LocalHosts } from "../../src/client/local/hosts.ts";
import { openLink } from "../../src/client/open.ts";
import { outputText } from "../../src/protocol/outcome.ts";
import { dist } from "./sandbox.ts";

export const siteOf = (sandbox, env = {}) => ({
  places: sandbox.places,
  env: { ...sandbox.env, ...env },
  cwd: sandbox.workspace,
  programs: dist,
});

export const hostsOf = (sandbox, env = {}) => new LocalHosts(siteOf(sandbox, env), { source: "terminal" });

/** A view with no screen, attached to a real host. */
export async function attach(sandbox, id, { kind = "cli", settings, env, mode } = {}) {
  const reach = { site: siteOf(sandbox, env), hosts: hostsOf(sandbox, env) };
  const link = await openLink(reach, { conversation: id, settings }, kind, mode);
  onTestFinished(() => link.close());
  return link;
}

/** Sends a prompt, and resolves with how its turn ended. */
export async function converse(link, text, more = {}) {
  const id = more.id ?? `prompt-${Math.random()}`;
  const ended = new Promise((resolve) => {
    link.subscribe((update) => update.type === "turn/ended" && update.id === id && resolve(update.ending));
  });
  await link.submit(text, { ...more, id });
  return ended;
}

/** Runs a command, and gives what it printed. */
export async function command(link, text) {
  return ((await link.submit(text)).output ?? []).map(outputText).join("\n");
}

export async function nextApproval(link) {
  await expect.poll(() => link.state.approval).not.toBeNull();
  return link.state.approval;
}

export const noticesOf = (link) => link.state.notices.map(({ text }) => text).join("\n");
