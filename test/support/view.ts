import { expect, onTestFinished } from "vitest";
import { LocalHosts } from "../../src/client/local/hosts.ts";
import { openLink } from "../../src/client/open.ts";
import { runEdit } from "../../src/protocol/editing.ts";
import { outputText } from "../../src/protocol/outcome.ts";
import { seenOfLog, seenOfQueued } from "../../src/protocol/seen.ts";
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
  await expect.poll(() => link.state.approvals).not.toEqual([]);
  return link.state.approvals[0];
}

export const noticesOf = (link) => link.state.notices.map(({ text }) => text).join("\n");

/** Names a message as the view sees it now. */
export const messageAt = ({ state: { history } }, index) => ({
  message: history.ids[index - history.start],
  seen: seenOfLog(history),
});

export async function editMessage(link, index, content) {
  while (link.state.history.start > index) await link.loadOlder();
  await link.request("message/edit", { ...messageAt(link, index), content });
}

export const resumeQueue = (link) =>
  link.request("queue/resume", { prompts: link.state.queue.prompts.map(seenOfQueued) });

/** Runs a command that opens an editor, and saves what `write` gives. A refused save is thrown. */
export async function editWith(link, text, write) {
  const { action } = await link.submit(text);
  return runEdit(link, action.subject, {
    async edit(_title, initial, problem) {
      if (problem) throw new Error(problem);
      return typeof write === "function" ? write(initial) : write;
    },
    giveBack() {},
  });
}

/** Lets the reply that waits at the gate `held` end, once the host has a /restart to carry out after it. */
export async function restartAsTurnEnds(view, held) {
  const restarted = view.submit("/restart");
  await view.request("host/ping", {});
  held.open();
  await restarted;
}
