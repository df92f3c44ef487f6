import { existsSync } from "node:fs";
import { join } from "node:path";
import { abbreviateHome } from "../config/places.ts";
import { saveDefaultMode } from "../config/user.ts";
import { replaceFile } from "../config/write.ts";
import { type ApprovalMode, isConfined, MODE_TEXTS } from "../protocol/permissions.ts";
import { messageOf } from "../protocol/refusal.ts";
import type { Basics } from "./basics.ts";
import { notItsOwn } from "./subagents/lineage.ts";

export function describeMode(mode: ApprovalMode): string {
  return `Approvals: ${mode}. ${MODE_TEXTS[mode].meaning}`;
}

/** Refuses a mode that needs a sandbox where there is none. */
export async function requireMode(
  { site }: Pick<Basics, "site">,
  workspace: string,
  mode?: ApprovalMode,
): Promise<void> {
  if (isConfined(mode)) await (await import("../tools/sandbox/availability.ts")).trySandbox(site, workspace);
}

/** The conversation's approval mode: who chose it, and what is kept of the choice. */
export class Modes {
  /** How often the mode has been set, so that a change that waits can tell that it is out of date. */
  choices = 0;
  readonly #parts: Basics;
  #trial: Promise<boolean> | null = null;

  constructor(parts: Basics) {
    this.#parts = parts;
  }

  /** The user's choice. It comes back with the conversation, except `auto`, which lasts only while that is live. */
  choose(mode: ApprovalMode): void {
    const { autosave, lineage } = this.#parts;
    if (lineage) throw notItsOwn("approval mode", lineage.parent);
    const before = autosave.mode;
    autosave.mode = mode === "auto" ? undefined : mode;
    this.set(mode);
    if (autosave.mode === before) return;
    autosave.soon();
    autosave.flush();
  }

  set(mode: ApprovalMode): void {
    const { journal } = this.#parts;
    this.choices++;
    journal.emit({ type: "permissions/changed", permissions: { ...journal.state.permissions, mode } });
  }

  /** For when a person opens the conversation. Scripts and API clients go by their own flags, and not by these defaults. */
  takeDefault(): void {
    const { journal, config, autosave, lineage } = this.#parts;
    if (lineage) {
      lineage.refresh().catch((error) => journal.notice("warning", messageOf(error)));
      return;
    }
    const mode = autosave.mode ?? config.current.user.segue.approvals;
    if (this.choices > 0 || !mode || mode === journal.state.permissions.mode) return;
    this.set(mode);
    requireMode(this.#parts, journal.state.settings.workspace, mode).catch((error) =>
      journal.notice("error", `${messageOf(error)}\nNo turn can run until then, or until you choose "/approvals ask".`),
    );
  }

  /** Whether to offer the sandbox with an approval. It is offered until the user has answered one such approval. */
  mayOffer(): Promise<boolean> {
    // Calls that ask side by side share one trial, and so keep their order.
    this.#trial ??= this.#tryOffer().finally(() => {
      this.#trial = null;
    });
    return this.#trial;
  }

  async #tryOffer(): Promise<boolean> {
    const { journal, config, lineage } = this.#parts;
    if (lineage || config.current.user.segue.approvals || existsSync(this.#offerMark)) return false;
    return requireMode(this.#parts, journal.state.settings.workspace, "sandbox").then(
      () => true,
      () => false,
    );
  }

  offerAnswered(taken: boolean): void {
    const { site, journal } = this.#parts;
    if (taken) this.choose("sandbox");
    try {
      replaceFile(this.#offerMark, taken ? "yes\n" : "no\n");
      if (!taken) return;
      const file = abbreviateHome(saveDefaultMode(site.places, "sandbox"), site.places.home);
      journal.notice("info", `${describeMode("sandbox")} It is your default now, in ${file}.`);
    } catch (error) {
      journal.notice("warning", messageOf(error));
    }
  }

  get #offerMark(): string {
    return join(this.#parts.site.places.data, "segue", "sandbox-offered");
  }
}
