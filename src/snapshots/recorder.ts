import { relative } from "node:path";
import { canonical, isInside } from "../config/paths.ts";
import { newId } from "../protocol/id.ts";
import { isRefusal, messageOf, Refusal } from "../protocol/refusal.ts";
import type { Change, RawPath, Span, Unfinished } from "../store/ledger.ts";
import type { Effect } from "../tools/tool.ts";
import { fromRaw, parentsOf, statsIn, toRaw } from "./files.ts";
import { type Archive, NO_GIT, rootOf, storeOf, workspaceName } from "./history.ts";
import { snapshotLimits } from "./limits.ts";
import { type Beginning, beginningOf, changedOutside, missedBetween, realChanges } from "./missed.ts";
import { Scanner, type Snapshot } from "./scanner.ts";
import { Stillness } from "./stillness.ts";
import { storeNameOf } from "./store.ts";

export interface RecorderOptions {
  archive: Archive;
  workspace: string;
  /** The log's length. */
  length(): number;
  /** Jobs go on changing files between calls. */
  hasJobs(): boolean;
  warn(text: string): void;
}

interface OpenSpan {
  id: string;
  index: number;
  before: Snapshot;
  beginning: Beginning;
  outside: Set<string>;
  unmark(): void;
}

/** Calls that follow each other this closely share a span. In a longer gap, the user could edit a file. */
const GAP_MS = 300;
const HEARTBEAT_MS = 250;
const MOST_MISSED = 50;

/** Tells the agent's changes from the user's: it takes a snapshot on each side of the stretches in which calls run. */
export class Recorder {
  readonly root: string;
  readonly #options: RecorderOptions;
  readonly #stopping = new AbortController();
  #scanner: Scanner | undefined;
  /** The latest snapshot, and while the model thinks, the watch that says whether it is still true. */
  #fresh: { snapshot: Snapshot; stillness?: Stillness } | null = null;
  #span: OpenSpan | null = null;
  /** From a span's opening until it is in the ledger, which is a snapshot later than its end. */
  #owesSpan = false;
  #calls = 0;
  #callsGivingWay = 0;
  #off: { reason: string; forGood: boolean } | null = null;
  #timer: NodeJS.Timeout | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(options: RecorderOptions) {
    this.#options = options;
    this.root = canonical(options.workspace);
  }

  /** Why there are no snapshots, if there are none. */
  get offReason(): string | null {
    return this.#unfit() ?? this.#off?.reason ?? null;
  }

  get addedBytes(): number {
    return this.#scanner?.added ?? 0;
  }

  /** Does the slow part of the first snapshot while the model answers. */
  warmUp(): void {
    if (this.offReason) return;
    void this.#inTurn(async () => {
      if (this.#span || this.#fresh) return;
      // The first snapshot learns which folders need no watch.
      const isFirst = !this.#scanner?.ignored;
      await this.#standBy();
      if (isFirst) this.#standBySoon();
    });
  }

  /** Runs a call inside a span. `run` is told whether the file that it writes can be brought back. */
  async around<Result>(
    { writes, command, givesWay }: Effect,
    run: (covered: boolean) => Promise<Result>,
  ): Promise<Result> {
    const { ledger, places } = this.#options.archive;
    this.#calls++;
    clearTimeout(this.#timer);
    const covered = (await this.#inTurn(() => this.#begin(writes))) ?? false;
    this.#tellIfOff();
    const began = Date.now() - 10;
    const beat = (): void => ledger.stayAliveUntil(Date.now() + HEARTBEAT_MS + 50);
    const heartbeat = this.#span ? setInterval(beat, HEARTBEAT_MS) : undefined;
    if (heartbeat) beat();
    if (givesWay) this.#callsGivingWay++;
    try {
      return await run(covered);
    } finally {
      if (givesWay) this.#callsGivingWay--;
      clearInterval(heartbeat);
      if (heartbeat) ledger.stayAliveUntil(Date.now());
      const named = command ? changedOutside(command.text, this.root, command.cwd, places.home, began) : [];
      for (const place of writes && !covered ? [writes] : named) this.#span?.outside.add(place);
      this.#calls--;
      this.#standBySoon();
    }
  }

  /** Ends the span, as before a wait for the user. One in which a call still runs goes on, unless that call gives way. */
  async rest(): Promise<void> {
    clearTimeout(this.#timer);
    await this.#inTurn(async () => {
      if (this.#calls > this.#callsGivingWay) return;
      // A warm-up that was under way has set it again.
      clearTimeout(this.#timer);
      await this.#end();
      this.#forget();
    });
  }

  /** A turn that changed nothing does not wait for its warm-up. */
  async endTurn(): Promise<void> {
    const hadSpan = this.#owesSpan;
    const ended = this.rest();
    void this.#inTurn(async () => {
      if (!this.#span && this.#calls === 0) await this.#scanner?.close();
    });
    if (hadSpan) await ended;
    if (hadSpan) this.#tellIfOff();
    if (!this.#off?.forGood) this.#off = null;
  }

  /** Resolves when the work so far is done, so that after a turn the store is free. */
  async idle(): Promise<void> {
    await this.#last;
  }

  async stop(): Promise<void> {
    const hadSpan = this.#owesSpan;
    await this.endTurn();
    if (hadSpan) await this.idle();
    this.#stopping.abort();
    await this.#inTurn(async () => this.#scanner?.close());
  }

  /** Closes off a span in which a host was killed. What changed after `aliveUntil` may be the user's, and is left out. */
  async recover(work: Exclude<Unfinished, { kind: "rewind" }>, aliveUntil: number): Promise<void> {
    const { archive } = this.#options;
    const { tree, uncovered, ...span } = work;
    const root = rootOf(archive, span);
    const scanner = new Scanner(storeOf(archive, span.store), root, archive.places, this.#stopping.signal);
    try {
      const before = await scanner.resume(tree);
      const after = await scanner.take();
      const real = realChanges(
        root,
        await scanner.changesBetween(before, after),
        { at: span.began, uncovered, inodes: new Set() },
        after,
      );
      const isLate = ([path]: Change): boolean => (statsIn(root, path)?.ctimeMs ?? 0) > aliveUntil;
      const late = real.changes.filter(isLate).map(([path]) => `${fromRaw(path)} (it changed after the host was lost)`);
      archive.ledger.add({
        ...span,
        changes: real.changes.filter((change) => !isLate(change)),
        missed: [...real.missed, ...late].slice(0, MOST_MISSED),
      });
    } finally {
      await scanner.close();
    }
  }

  async #begin(writes?: string): Promise<boolean> {
    if (this.offReason) return false;
    const path = writes && isInside(this.root, writes) ? toRaw(relative(this.root, writes)) : null;
    const stats = path === null ? undefined : statsIn(this.root, path);
    const isCovered = path !== null && !/(^|\/)\.git(\/|$)/i.test(path) && (stats?.size ?? 0) <= snapshotLimits.file;
    await this.#open();
    if (!isCovered) return false;
    const left = new Set(this.#span?.before.ignored);
    const isIgnored = [path, ...parentsOf(path).map((parent) => `${parent}/`)].some((each: RawPath) => left.has(each));
    // An ignored file's old content must be in the snapshot that its span begins with.
    if (stats && isIgnored) await this.#end();
    this.#scanner?.force(path);
    if (!stats || !isIgnored) return true;
    this.#forget();
    await this.#open();
    return true;
  }

  async #open(): Promise<void> {
    if (this.#span) return;
    const { archive, length } = this.#options;
    const before = this.#stillTrue() ?? (await this.#take());
    const tree = await before.tree;
    const { store } = this.#scanner as Scanner;
    const span = { id: newId(), index: length(), before, beginning: beginningOf(this.root, before) };
    archive.ledger.setUnfinished({ ...this.#headOf(span), tree, uncovered: span.beginning.uncovered });
    this.#forget();
    this.#span = { ...span, outside: new Set(), unmark: store.markSpan() };
    this.#owesSpan = true;
  }

  async #end(): Promise<void> {
    const [span, scanner] = [this.#span, this.#scanner];
    if (!span || !scanner) return;
    const { ledger } = this.#options.archive;
    this.#span = null;
    try {
      const after = await this.#take();
      const { changes, missed } = realChanges(
        this.root,
        await scanner.changesBetween(span.before, after),
        span.beginning,
        after,
      );
      const outside = [...span.outside].map((place) =>
        isInside(this.root, place) ? relative(this.root, place) : `${place} (outside the workspace)`,
      );
      missed.push(...missedBetween(this.root, span.before, after), ...outside);
      const overlapped = scanner.store.othersWorkedSince(span.before.at) || undefined;
      if (changes.length + missed.length > 0)
        ledger.add({ ...this.#headOf(span), changes, missed: missed.slice(0, MOST_MISSED), overlapped });
      this.#fresh = { snapshot: after };
    } catch (error) {
      ledger.add({ ...this.#headOf(span), changes: [], missed: ["all that changed as the snapshots stopped"] });
      throw error;
    } finally {
      this.#owesSpan = false;
      ledger.setUnfinished(null);
      span.unmark();
    }
  }

  #headOf({ id, index, before }: Pick<OpenSpan, "id" | "index" | "before">): Omit<Span, "changes" | "missed"> {
    return {
      kind: "span",
      id,
      index,
      began: before.at,
      workspace: workspaceName(this.#options.archive, this.root),
      store: storeNameOf(this.root),
    };
  }

  #take(): Promise<Snapshot> {
    const { archive } = this.#options;
    this.#scanner ??= new Scanner(
      storeOf(archive, storeNameOf(this.root)),
      this.root,
      archive.places,
      this.#stopping.signal,
    );
    if (!statsIn(this.root, ".")) throw new Refusal("missing", "the workspace is gone");
    return this.#scanner.take();
  }

  /** Ends the span while the model thinks, with a snapshot that the next call can begin from if nothing is touched. */
  async #standBy(): Promise<void> {
    this.#forget();
    const ignored = this.#scanner?.ignored;
    const stillness = ignored ? await Stillness.watch(this.root, ignored) : undefined;
    try {
      await this.#end();
      this.#fresh = { snapshot: this.#fresh?.snapshot ?? (await this.#take()), stillness };
    } catch (error) {
      stillness?.end();
      throw error;
    }
  }

  #standBySoon(): void {
    clearTimeout(this.#timer);
    if (this.#calls > 0 || (this.#span && this.#options.hasJobs())) return;
    const standBy = async (): Promise<void> => (this.#calls > 0 || this.offReason ? undefined : this.#standBy());
    this.#timer = setTimeout(() => void this.#inTurn(standBy), GAP_MS).unref();
  }

  #stillTrue(): Snapshot | undefined {
    if (!this.#fresh?.stillness) return this.#fresh?.snapshot;
    return this.#fresh.stillness.holds ? this.#scanner?.renew(this.#fresh.snapshot) : undefined;
  }

  #forget(): void {
    this.#fresh?.stillness?.end();
    this.#fresh = null;
  }

  /** One thing at a time. A failure turns the snapshots off, and never fails the turn. */
  #inTurn<Result>(work: () => Promise<Result>): Promise<Result | undefined> {
    const done = this.#last.then(work).catch((error) => {
      this.#off = { reason: messageOf(error).replace(/\.$/, ""), forGood: isRefusal(error, "tooLarge") };
      this.#forget();
      return undefined;
    });
    this.#last = done;
    return done;
  }

  #unfit(): string | null {
    const { git, places } = this.#options.archive;
    if (!git) return NO_GIT;
    return isInside(this.root, places.home) ? "the workspace is, or holds, your home folder" : null;
  }

  #tellIfOff(): void {
    const { archive, warn } = this.#options;
    const reason = this.offReason;
    if (!reason || archive.ledger.entries.some((entry) => entry.kind === "off" && entry.reason === reason)) return;
    warn(`Rewind is off, so changes to files cannot be taken back: ${reason}.`);
    try {
      archive.ledger.add({ kind: "off", reason });
    } catch {
      // The user is then told again.
    }
  }
}
