import { setTimeout as delay } from "node:timers/promises";
import { openingCommand } from "../../protocol/command-lines.ts";
import { replaceDraft } from "../../protocol/draft.ts";
import type { Link } from "../../protocol/link.ts";
import type { Terminal } from "./device/terminal.ts";
import type { Composer } from "./input/composer.ts";
import type { Sender } from "./sender.ts";
import { linesOf, span } from "./text/line.ts";
import { paint } from "./text/palette.ts";

/** Waits for the host, but not for one that is frozen. */
export async function soon(work: Promise<unknown>, most = 2000): Promise<void> {
  await Promise.race([work, delay(most, null, { ref: false })]);
}

export function resumeHint({ state: { id }, view, machine }: Link): string {
  return `Go on with: ${openingCommand(id, view.kind, machine?.name)}`;
}

/** For a view that ends because no host can be had: what the user typed, and no host has taken. */
export function unsent({ pending }: Link, { text }: Composer): string[] {
  const waiting = pending.flatMap(({ method, params }) => (method === "input/submit" ? params.text : []));
  const texts = [...waiting, text].filter((typed) => typed.trim() !== "");
  return texts.length > 0 ? ["This was not sent:", ...texts] : [];
}

export function farewell(terminal: Terminal, texts: string[]): void {
  for (const line of texts.flatMap(linesOf)) terminal.write(`${paint([span(line)], terminal.palette)}\n`);
}

/** The old host has ended. Keys that came since then start the next one, which takes them. */
export async function keepDraftForRestart(
  link: Link,
  composer: Composer,
  sender: Sender,
  resumeKeys: () => void,
): Promise<void> {
  const { epoch } = link.state;
  await soon(link.until(() => link.status.kind !== "live" || link.state.epoch !== epoch));
  resumeKeys();
  sender.releaseKeys();
  await soon(sender.settled(), 10_000);
  const { text } = composer;
  composer.unshare();
  if (text === "" || text === link.state.draft.text) return;
  const kept = link.request("host/status", {}).then(() => replaceDraft(link, text));
  await soon(
    kept.catch(() => {}),
    10_000,
  );
}
