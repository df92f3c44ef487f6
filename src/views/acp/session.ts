import { setTimeout as sleep } from "node:timers/promises";
import type { ContentBlock, LoadSessionResponse, SessionConfigOption, StopReason } from "@agentclientprotocol/sdk";
import { canonical } from "../../config/paths.ts";
import { worktreeAt } from "../../config/worktree.ts";
import type { LinkUpdate } from "../../protocol/link.ts";
import { isCommand, type Question } from "../../protocol/outcome.ts";
import { awaitsPlanAnswer } from "../../protocol/state.ts";
import { Approvals } from "./approvals.ts";
import { Asker } from "./asker.ts";
import { Calls } from "./calls.ts";
import { Controls } from "./controls.ts";
import { type Input, inputOf } from "./input.ts";
import { Narrator } from "./narrator.ts";
import { Notices } from "./notices.ts";
import { Outcomes, type SessionParts } from "./outcomes.ts";
import { type Fate, SentPrompt } from "./sent-prompt.ts";
import { Whereabouts } from "./whereabouts.ts";

/** What grows is sent this often at most. The protocol sends a call's output whole each time. */
const PAUSE_MS: Partial<Record<LinkUpdate["type"], number>> = { "reply/grew": 20, "tool/output": 150 };
/** A cancelled prompt is answered by then, even if the host is frozen. */
const STOPS_WITHIN_MS = 5000;

const NO_MODEL =
  'No model is set. To connect one, run "segue" in a terminal, or give /setup here. A key such as ANTHROPIC_API_KEY or ' +
  "OPENAI_API_KEY can also go in the editor's env for segue-acp.\nYour prompt is kept; /retry sends it again.";

/** One conversation in the editor: a link to its host, and the thread that shows it. */
export class Session {
  readonly #parts: SessionParts;
  readonly #calls: Calls;
  readonly #narrator: Narrator;
  readonly #asker: Asker;
  readonly #approvals: Approvals;
  readonly #controls: Controls;
  readonly #outcomes: Outcomes;
  readonly #whereabouts: Whereabouts;
  readonly #sent = new Set<SentPrompt>();
  /** What the thread is told first, once the editor knows of the session. */
  readonly #greetings: string[] = [];
  /** Set by `start`. */
  #notices!: Notices;
  /** Aborts at the next cancel. */
  #cancelled = new AbortController();
  #paging: Promise<void> | null = null;
  #machine: string | undefined;
  #isDue = false;
  #isShown = false;

  constructor(parts: SessionParts, lendsServers: boolean) {
    const { link, thread } = parts;
    this.#parts = parts;
    this.#machine = link.machine?.name;
    this.#calls = new Calls(thread);
    this.#narrator = new Narrator(thread, this.#calls);
    this.#asker = new Asker(thread, this.#calls);
    this.#approvals = new Approvals(link, thread, this.#calls, this.#asker);
    this.#controls = new Controls(link, thread);
    this.#outcomes = new Outcomes(parts);
    this.#whereabouts = new Whereabouts(link, thread, this.#calls, this.#asker.standIns, lendsServers);
  }

  /** Gathers all that `start` needs, and sends nothing. */
  async prepare(): Promise<void> {
    const { link, site } = this.#parts;
    const { workspace, workspaceMissing, branch } = link.state.settings;
    // Some editors grant every request by themselves, so trust is asked for only on /trust. The host warns instead.
    link.handlers.ask = async ({ text }) => {
      if (workspaceMissing) this.#greetings.push(text);
      return null;
    };
    if (!workspaceMissing && !link.machine && canonical(workspace) !== canonical(site.cwd)) {
      const next = branch ? `, on the branch ${branch}. /merge brings its work over.` : ". /workspace DIR moves it.";
      this.#greetings.push(`This conversation works in ${workspace}${next}`);
    }
    await Promise.all([link.request("view/greet", {}), this.#controls.loadCommands(), this.#controls.loadModels()]);
    await this.#loadOlder();
  }

  /** Replays the conversation if that is wanted, and gives the answer to the request that opened it. */
  start(replays: boolean): LoadSessionResponse {
    const { link, thread } = this.#parts;
    this.#notices = new Notices(thread, link.state);
    thread.muted = !replays;
    if (this.#narrator.joins(link.state.history)) this.#narrator.tell(link.state);
    if (replays) this.#calls.showRunning(link.state, this.#asker.standIns);
    thread.muted = false;
    link.handlers.ask = (question, withdrawn) => this.#ask(question, withdrawn);
    link.subscribe((update) => this.#see(update));
    // An editor drops what comes before that answer, apart from the replay.
    setImmediate(() => {
      this.#isShown = true;
      for (const text of this.#greetings) thread.note(text);
      this.#show();
    });
    return this.#controls.opening();
  }

  async prompt(blocks: ContentBlock[]): Promise<StopReason> {
    const { link, thread, site } = this.#parts;
    // A file of the editor's folder stands for its like in a far workspace.
    const input = inputOf(blocks, link.machine ? site.cwd : link.state.settings.workspace);
    const sent = new SentPrompt(link, isCommand(input.text));
    const over = new AbortController();
    const givenUp = new Promise<Fate>((resolve) => {
      const soon = (): void => void setTimeout(resolve, STOPS_WITHIN_MS, { kind: "interrupted" }).unref();
      this.#cancelled.signal.addEventListener("abort", soon, { signal: over.signal });
    });
    this.#sent.add(sent);
    this.#narrator.ownPrompts.add(sent.id);
    thread.prompted();
    try {
      const fate = await Promise.race([this.#send(sent, input), givenUp]);
      await this.#paging;
      return this.#stopReason(sent, fate);
    } catch (error) {
      if (sent.isCancelled) return "cancelled";
      throw error;
    } finally {
      over.abort();
      this.#narrator.ownPrompts.delete(sent.id);
    }
  }

  /** Stops the turn that the thread shows, whoever began it, and calls off what the editor has waiting. */
  cancel(): void {
    for (const sent of this.#sent) sent.cancel();
    this.#outcomes.callOffMove();
    this.#parts.link.interrupt().catch(() => {});
    this.#cancelled.abort();
    this.#cancelled = new AbortController();
  }

  /** Sets a mode or an option, and gives all the options as they are then. */
  async choose(option: string, value: string): Promise<SessionConfigOption[]> {
    const command = this.#controls.commandFor(option, value);
    if (command) await this.#outcomes.take(await this.#parts.link.submit(command));
    return this.#controls.options;
  }

  close(): void {
    this.#isShown = false;
    this.#approvals.show([]);
    this.#parts.link.close();
  }

  async #send(sent: SentPrompt, { text, uploads }: Input): Promise<Fate> {
    const { link, thread } = this.#parts;
    try {
      const files: string[] = [];
      for (const upload of uploads) files.push((await link.request("attachment/add", upload)).path);
      if (sent.isCancelled) return { kind: "dropped" };
      const outcome = await link.submit(text, { id: sent.id, files: files.length > 0 ? files : undefined });
      await this.#paging;
      await this.#outcomes.take(outcome);
      if (sent.queued && !sent.turn) thread.notice("info", "Queued. It runs after the turn that is under way.");
      return await new Promise<Fate>((resolve) => {
        const look = (): void => {
          const { fate } = sent;
          if (!fate) return;
          stop();
          resolve(fate);
        };
        const stop = link.subscribe(look);
        look();
      });
    } finally {
      this.#sent.delete(sent);
    }
  }

  #stopReason(sent: SentPrompt, fate: Fate): StopReason {
    const { link, thread } = this.#parts;
    if (fate.kind === "dropped") thread.note("The prompt was not sent: it was called off before its turn.");
    // A session that was loaded again has taken this one's place, and shows the rest.
    if (sent.isCancelled || link.status.kind === "closed") return "cancelled";
    switch (fate.kind) {
      case "done":
        return fate.truncated ? "max_tokens" : "end_turn";
      case "stepLimit":
        return "max_turn_requests";
      case "failed":
        throw new Error(
          link.state.settings.model === null ? NO_MODEL : this.#notices.takeFailure(link.state, fate.message),
        );
      case "held":
        thread.note("The turn before did not finish, so this prompt waits in the queue. /queue send sends it.");
        return "cancelled";
      default:
        return "cancelled";
    }
  }

  #ask(question: Question, withdrawn: AbortSignal): Promise<string | null> {
    const { site, link } = this.#parts;
    const { workspace } = link.state.settings;
    // The diffs of /merge are what the checkout will get.
    const root = worktreeAt(site.places, workspace)?.checkout ?? workspace;
    return this.#asker.ask(question, AbortSignal.any([withdrawn, this.#cancelled.signal]), root);
  }

  #see(update: LinkUpdate): void {
    const { link, thread } = this.#parts;
    const pause = PAUSE_MS[update.type];
    if (pause) return void this.#showSoon(pause);
    for (const sent of this.#sent) {
      sent.see(update);
      if (sent.ending?.kind === "failed") this.#notices.takeFailure(link.state, sent.ending.message);
      // The editor shows the text from before another view's edit.
      if (sent.queued?.revision) this.#narrator.ownPrompts.delete(sent.id);
    }
    const hasMoved = update.type === "link/snapshot" && this.#machine !== link.machine?.name;
    if (hasMoved) this.#machine = link.machine?.name;
    this.#show();
    if (!this.#isShown) return;
    if (update.type === "turn/ended" && awaitsPlanAnswer(link.state))
      thread.note("This is a plan. /plan accepts it, or sends it back.");
    if (update.type === "link/status" && link.status.kind === "resting") {
      const { closing, problem } = link.status;
      if (problem) thread.note(problem);
      if (closing?.reason === "deleted" && closing.by !== link.view.id) thread.note("This conversation was deleted.");
    }
    // A turn may have written a skill. Listing the models asks the user's servers, so that is done less often.
    const hasChanged = update.type === "settings/changed" || hasMoved;
    if (update.type === "turn/ended" || hasChanged) this.#showAfter(this.#controls.loadCommands());
    if (hasChanged) this.#showAfter(this.#controls.loadModels());
  }

  /** A request fails if the host has just gone. What is shown then stays as it is until the next update. */
  #showAfter(loading: Promise<void>): Promise<void> {
    return loading.then(
      () => this.#show(),
      () => {},
    );
  }

  /** An editor that reads slowly gets fewer and larger pieces. */
  async #showSoon(pause: number): Promise<void> {
    if (this.#isDue) return;
    this.#isDue = true;
    await Promise.all([sleep(pause), this.#parts.thread.taken]);
    this.#isDue = false;
    this.#show();
  }

  #show(): void {
    const { state, status } = this.#parts.link;
    if (!this.#isShown || this.#paging) return;
    if (!this.#narrator.joins(state.history)) {
      if (status.kind !== "live") return;
      const paged = this.#loadOlder().finally(() => {
        this.#paging = null;
      });
      this.#paging = this.#showAfter(paged);
      return;
    }
    const isOwnTurn = [...this.#sent].some(({ turn }) => turn !== undefined && turn === state.turn?.id);
    this.#narrator.tell(state);
    this.#approvals.show(status.kind === "resting" ? [] : state.approvals);
    this.#calls.showRunning(state, this.#asker.standIns);
    this.#whereabouts.show();
    this.#notices.tell(state, isOwnTurn);
    this.#controls.show();
  }

  async #loadOlder(): Promise<void> {
    const { link } = this.#parts;
    while (!this.#narrator.joins(link.state.history)) await link.loadOlder();
  }
}
