import { existsSync } from "node:fs";
import { join } from "node:path";
import { findProgram } from "../../config/programs.ts";
import { idsOf } from "../../protocol/message-ids.ts";
import { messageOf } from "../../protocol/refusal.ts";
import type { Archive } from "../../snapshots/history.ts";
import type { Recorder } from "../../snapshots/recorder.ts";
import { type Entry, LEDGER_FILE, Ledger } from "../../store/ledger.ts";
import { lastIndexWhere } from "../../store/tally.ts";
import type { Effect } from "../../tools/tool.ts";
import type { Basics } from "../basics.ts";
import type { TurnNotice } from "./report.ts";

const lastPromptIn = lastIndexWhere(({ role }) => role === "user");

/** A reply that comes sooner is not worth a snapshot, unless it has a call. */
const WARM_UP_AFTER_MS = 150;
const SWEEP_AFTER_BYTES = 200 * 1024 * 1024;

/** A conversation's record of what the agent changes. All that takes git loads with the first snapshot. */
export class Changes {
  readonly ledger: Ledger;
  readonly #basics: Basics;
  #recorder: Promise<Recorder> | null = null;
  #workspace = "";
  #warmUp: NodeJS.Timeout | undefined;
  /** The id of the prompt that the latest spans belong to. */
  #prompt: string | null = null;
  /** Where the running turn's entries begin. */
  #turnBegan: number | null = null;
  /** What the turn's end will say, and how many of the turn's entries that covers. */
  #report: { entries: number; notices: TurnNotice[] } | null = null;
  #sweeping: Promise<void> = Promise.resolve();
  #sweptAtBytes = 0;

  constructor(basics: Basics) {
    this.#basics = basics;
    this.ledger = new Ledger(() => basics.journal.store.folder);
  }

  get archive(): Archive {
    const { site, journal } = this.#basics;
    return {
      ledger: this.ledger,
      places: site.places,
      programs: site.programs,
      git: findProgram("git", journal.state.settings.workspace, site.env),
    };
  }

  recorder(): Promise<Recorder> {
    const { journal } = this.#basics;
    const { workspace } = journal.state.settings;
    if (this.#recorder && workspace === this.#workspace) return this.#recorder;
    void this.#recorder?.then((old) => old.stop());
    this.#workspace = workspace;
    this.#recorder = import("../../snapshots/recorder.ts").then(
      ({ Recorder }) =>
        new Recorder({
          archive: this.archive,
          workspace,
          length: () => journal.messages.length,
          hasJobs: () => journal.state.jobs > (journal.state.usersJobs ?? 0),
          warn: (text) => journal.notice("warning", text),
        }),
    );
    return this.#recorder;
  }

  /** `mayChange` is false for a turn that can change nothing. */
  beginTurn(mayChange: boolean): void {
    this.#turnBegan = null;
    if (mayChange && !this.#basics.lineage?.lendsChanges)
      this.#warmUp = setTimeout(
        () => void this.recorder().then((recorder) => recorder.warmUp()),
        WARM_UP_AFTER_MS,
      ).unref();
  }

  /** Before each step: marks where a prompt's turn begins, and gives the model what it has not been told yet. */
  async beginStep(): Promise<void> {
    const { journal } = this.#basics;
    if (!existsSync(join(this.ledger.folder, LEDGER_FILE))) return;
    await this.#notePrompt();
    const { entries } = this.ledger;
    const untold = entries.slice(entries.findLastIndex(({ kind }) => kind === "told") + 1);
    const content = newsIn(untold).join("\n");
    if (content === "") return;
    journal.record({ role: "system", content, hide: true });
    this.#tryToAdd({ kind: "told" });
  }

  async around<Result>(effect: Effect, run: (covered: boolean) => Promise<Result>): Promise<Result> {
    const { lineage } = this.#basics;
    if (lineage?.lendsChanges) return lineage.around(effect, () => run(false));
    clearTimeout(this.#warmUp);
    await this.#notePrompt();
    this.#turnBegan ??= this.ledger.entries.length;
    return (await this.recorder()).around(effect, run);
  }

  /** Brings the ledger up to date. What changes from now until the next call is the user's. */
  async rest(): Promise<void> {
    await (await this.#recorder)?.rest();
  }

  /**
   * Does the slow part of a turn's end. It comes before the last reply or the failure is told, since a client of the API
   * takes those to mean that the conversation is idle.
   */
  async settle(): Promise<void> {
    clearTimeout(this.#warmUp);
    const recorder = await this.#recorder;
    await recorder?.endTurn();
    if (!recorder || this.#turnBegan === null) return;
    const entries = this.ledger.entries.slice(this.#turnBegan);
    if (entries.length === this.#report?.entries) return;
    const { journal, site } = this.#basics;
    try {
      const [{ reportOf }, { isSweepDue }, { storeNameOf }] = await Promise.all([
        import("./report.ts"),
        import("../../snapshots/sweep.ts"),
        import("../../snapshots/store.ts"),
      ]);
      const notices = await reportOf(this.archive, entries, journal.state.settings.workspace, this.#prompt);
      this.#report = { entries: entries.length, notices };
      const hasGrown = recorder.addedBytes - this.#sweptAtBytes > SWEEP_AFTER_BYTES;
      if (hasGrown) this.#sweptAtBytes = recorder.addedBytes;
      if (hasGrown || isSweepDue(site.places, storeNameOf(recorder.root))) void this.sweep(false);
    } catch (error) {
      const text = `The turn's changes could not be listed: ${messageOf(error)}`;
      this.#report = { entries: entries.length, notices: [{ level: "warning", text }] };
    }
  }

  /** Says what the settled turn changed, and what of that cannot be taken back. */
  endTurn(): void {
    const { journal } = this.#basics;
    for (const { level, text, diffOf } of this.#report?.notices ?? [])
      journal.notice(level, text, { diffOf, ofTurn: true });
    this.#report = this.#turnBegan = null;
  }

  /** `thorough` is for after a conversation was deleted. */
  sweep(thorough: boolean): Promise<void> {
    const { places, git } = this.archive;
    this.#sweeping = this.#sweeping
      .then(async () => (await this.#recorder)?.idle())
      .then(async () => (git ? (await import("../../snapshots/sweep.ts")).sweep(places, git, thorough) : undefined))
      .catch((error) =>
        this.#basics.journal.notice("warning", `Old snapshots could not be freed: ${messageOf(error)}`),
      );
    return this.#sweeping;
  }

  /** For the model's next step. */
  tell(news: string): void {
    this.#tryToAdd({ kind: "news", news });
  }

  async stop(): Promise<void> {
    clearTimeout(this.#warmUp);
    await Promise.all([this.#recorder?.then((recorder) => recorder.stop()), this.#sweeping]);
  }

  async #notePrompt(): Promise<void> {
    const log = this.#basics.journal.messages;
    const at = lastPromptIn(log);
    const id = log[at]?.metadata?.segue?.id ?? (at < 0 ? "" : (idsOf(log, at, at + 1)[0] ?? ""));
    if (id === this.#prompt) return;
    // A span belongs to one prompt, also where another was steered in.
    await this.rest();
    this.#prompt = id;
    this.#tryToAdd({ kind: "prompt", id });
  }

  #tryToAdd(entry: Entry): void {
    try {
      this.ledger.add(entry);
    } catch {
      // The log meets the same trouble, and reports it.
    }
  }
}

/** A rewind that was reversed before the model heard of it is no news. */
function newsIn(entries: Entry[]): string[] {
  const ids = new Set(entries.flatMap((entry) => (entry.kind === "rewind" ? [entry.id] : [])));
  const reversed = new Set(
    entries.flatMap((entry) => (entry.kind === "rewind" && entry.reverses ? [entry.reverses] : [])),
  );
  return entries.flatMap((entry) => {
    if (entry.kind === "rewind") return reversed.has(entry.id) || ids.has(entry.reverses ?? "") ? [] : [entry.news];
    return entry.kind === "news" ? [entry.news] : [];
  });
}
