import { createInterface } from "node:readline/promises";
import { type Choice, chooseConversation } from "../client/choice.ts";
import type { FarHosts } from "../client/far/hosts.ts";
import type { Launch } from "../client/hosts.ts";
import type { Machines } from "../client/machines.ts";
import type { SettingsChange } from "../protocol/requests.ts";
import type { Flags } from "./flags.ts";

/** Asks on the terminal, before any interface has it. */
export async function askPlainly(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const closed = new Promise<string>((resolve) => lines.once("close", () => resolve("")));
  const answer = await Promise.race([lines.question(`${question} [y/N] `), closed]);
  lines.close();
  return /^\s*y(es)?\s*$/i.test(answer);
}

/** The launch for `--on`, whose paths and conversations are the far machine's. */
export async function farLaunch(
  machines: Machines,
  flags: Flags,
  choice: Choice,
  settings: SettingsChange,
): Promise<Launch> {
  const far = await machines.reach(flags.on ?? null);
  const { home } = machines.site.places;
  const [workspace, agentPath] = await Promise.all(
    [flags.workspace, flags.agentPath].map((path) => resolveOn(far, path, home)),
  );
  const within = choice.workspace && workspace !== "@log" ? workspace : undefined;
  // A name needs nothing of the far disk, which saves a round trip.
  const chosen =
    choice.name === undefined
      ? far.call("choose", { ...choice, workspace: within })
      : chooseConversation(machines.site.places, choice);
  return { ...(await chosen), settings: { ...settings, workspace, agentPath } };
}

async function resolveOn(far: FarHosts, path: string | undefined, home: string): Promise<string | undefined> {
  return path === undefined || path === "@log" ? path : far.call("resolve", { path, home });
}
