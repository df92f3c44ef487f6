import { build, PROTOCOL_VERSION } from "./build.ts";
import type { ConversationEvent, NumberedEvent } from "./events.ts";
import { newId } from "./id.ts";
import { limits, refuseOver } from "./limits.ts";
import { isCommand, type Outcome, type Question } from "./outcome.ts";
import { type Channel, ConnectionCut, Peer } from "./peer.ts";
import { reduce } from "./reducer.ts";
import { isRefusal, messageOf, Refusal } from "./refusal.ts";
import type { Method, Params, Result, ViewHandlers } from "./requests.ts";
import type { Closing, ConversationState } from "./state.ts";
import type { TerminalKind, ViewInfo, ViewKind } from "./views.ts";
import { declareView } from "./views.ts";

/**
 * What to do when a conversation has no host: `open` starts one, `recover` starts one that takes over from the last,
 * `join` refuses, and `await` waits until someone else has started one.
 */
export const DIAL_MODES = ["open", "recover", "join", "await"] as const;
export type DialMode = (typeof DIAL_MODES)[number];
/** The signal gives up a dial that has not connected yet. */
export type Dial = (mode: DialMode, signal: AbortSignal) => Promise<Channel>;

export type LinkStatus =
  | { kind: "live" }
  /** The host or the way to it was lost, or the host is being replaced. The link tries again by itself. */
  | { kind: "reconnecting"; planned: boolean }
  /** There is no host. The link joins one that someone else starts, and starts one on the next request. */
  | { kind: "resting"; closing: Closing | null; problem?: string }
  | { kind: "closed" };

export type LinkUpdate = ConversationEvent | { type: "link/snapshot" | "link/paged" | "link/status" };

export interface LinkOptions {
  conversation: string;
  kind: ViewKind;
  dial: Dial;
  cwd?: string;
}

/** How long the other views leave the one that caused a restart to start the next host. */
const SUCCESSOR_GRACE_MS = 3000;
const RESTING_POLL_MS = 700;

/** A view's connection to its conversation, over any transport: it folds events, and outlives hosts and sockets. */
export class Link {
  handlers: ViewHandlers = {};
  view: ViewInfo;
  status: LinkStatus = { kind: "reconnecting", planned: true };
  /** Set by the first snapshot, before `open` returns. */
  state!: ConversationState;

  readonly #options: LinkOptions;
  readonly #listeners = new Set<(update: LinkUpdate) => void>();
  readonly #questions = new Map<string, AbortController>();
  #peer: Peer | null = null;
  #connecting: Promise<void> | null = null;
  /** A host was replaced for this view. If the next is no newer, replacing that one too would never end. */
  #hadUpgrade = false;
  #timer: ReturnType<typeof setTimeout> | undefined;

  private constructor(options: LinkOptions) {
    this.#options = options;
    this.view = declareView(newId(), options.kind);
  }

  static async open(options: LinkOptions, mode: DialMode = "open"): Promise<Link> {
    const link = new Link(options);
    for (let tries = 1; ; tries++) {
      try {
        await link.#connect(mode);
        return link;
      } catch (error) {
        // A host that was just ending cuts the handshake.
        if (!(error instanceof ConnectionCut) || tries === 3) throw error;
      }
    }
  }

  /** The listener runs after `state` and `status` have changed. Returns the way to stop it. */
  subscribe(listener: (update: LinkUpdate) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Waits out a reconnect, and wakes a resting conversation. */
  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    for (;;) {
      const peer = this.#peer ?? (await this.#revived());
      try {
        return await peer.request(method, params);
      } catch (error) {
        if (!(error instanceof ConnectionCut) || !this.#hostMadeWay()) throw error;
      }
    }
  }

  /** Sends what the user typed, and sends it again after a cut. If it throws, the view gives the text back. */
  async submit(text: string, more: Partial<Omit<Params<"input/submit">, "text">> = {}): Promise<Outcome> {
    refuseOver(limits.message, text.length + (more.piped?.length ?? 0), "The message");
    const params = { id: newId(), ...more, text };
    for (let tries = 1; ; tries++) {
      const peer = this.#peer ?? (await this.#revived());
      const { epoch } = this.state;
      try {
        return await peer.request("input/submit", params);
      } catch (error) {
        if (!(error instanceof ConnectionCut) || tries === 5) throw error;
        if (this.#hostMadeWay()) continue;
        if (this.status.kind === "resting") throw error;
        if (!this.#peer) await this.#revived();
        // The log tells a new host which prompts were taken, but not which commands ran.
        if (isCommand(text) && this.state.epoch !== epoch) {
          throw new Refusal(
            "unavailable",
            "The host was lost during that command. Check its effect before you repeat it.",
          );
        }
      }
    }
  }

  /** Tells the host that this view changed its interface, or was parked or woken. */
  async become(kind: ViewKind, parked = false): Promise<void> {
    this.view = declareView(this.view.id, kind, parked ? newId() : undefined);
    if (this.#peer || !parked) await this.request("view/update", { view: this.view });
  }

  /** Puts the page before the loaded history into the state. */
  async loadOlder(): Promise<void> {
    if (this.state.history.start === 0) return;
    const page = await this.request("history/page", { before: this.state.history.start });
    const { history } = this.state;
    if (page.revision !== history.revision || page.start + page.messages.length !== history.start) return;
    this.state = { ...this.state, history: { ...page, messages: [...page.messages, ...history.messages] } };
    this.#tell({ type: "link/paged" });
  }

  /** Drops a connection that may have died unnoticed, as after sleep, and makes a new one. */
  reconnect(): void {
    this.#peer?.close();
  }

  close(): void {
    this.#setStatus({ kind: "closed" });
    this.#peer?.close();
  }

  /** The host ended by itself or for a successor. Such a host takes no more requests, so they go to the next one. */
  #hostMadeWay(): boolean {
    const { status } = this;
    return status.kind === "reconnecting"
      ? status.planned
      : status.kind === "resting" && status.closing?.reason === "idle";
  }

  #connect(mode: DialMode): Promise<void> {
    this.#connecting ??= this.#attach(mode).finally(() => {
      this.#connecting = null;
    });
    return this.#connecting;
  }

  async #attach(mode: DialMode): Promise<void> {
    const { conversation, cwd, dial } = this.#options;
    const peer: Peer = new Peer(await dial(mode, new AbortController().signal), {
      request: (method, params) => this.#answer(method, params),
      notification: (method, params) => this.#receive(peer, method, params),
      close: () => this.#lose(peer),
    });
    try {
      await peer.request("view/attach", {
        protocol: PROTOCOL_VERSION,
        build: this.#hadUpgrade ? 0 : build.time,
        conversation,
        view: this.view,
        cwd,
      });
    } catch (error) {
      peer.close();
      throw error;
    }
  }

  #receive(peer: Peer, method: string, params: unknown): void {
    if (this.status.kind === "closed") peer.close();
    else if (method === "state/snapshot") this.#adopt(peer, params as ConversationState);
    else if (method === "state/event") this.#fold(peer, params as NumberedEvent);
    else if (method === "view/withdraw") this.#questions.get((params as { id: string }).id)?.abort();
  }

  #adopt(peer: Peer, snapshot: ConversationState): void {
    this.#peer = peer;
    this.state = snapshot;
    if (this.status.kind !== "live") this.#setStatus({ kind: "live" });
    this.#tell({ type: "link/snapshot" });
  }

  #fold(peer: Peer, { epoch, seq, event }: NumberedEvent): void {
    if (epoch !== this.state.epoch || seq !== this.state.seq + 1) {
      // A gap: attaching again brings a new snapshot.
      peer.close();
      return;
    }
    this.state = reduce(this.state, event);
    this.#tell(event);
  }

  async #answer(method: string, params: unknown): Promise<unknown> {
    if (method === "view/wake") return this.handlers.wake?.((params as { target: TerminalKind }).target);
    const { id, question } = params as { id: string; question: Question };
    const withdrawn = new AbortController();
    this.#questions.set(id, withdrawn);
    try {
      return await this.handlers.ask?.(question, withdrawn.signal);
    } finally {
      this.#questions.delete(id);
    }
  }

  #lose(peer: Peer): void {
    if (peer !== this.#peer) return;
    this.#peer = null;
    for (const question of this.#questions.values()) question.abort();
    if (this.status.kind === "closed") return;
    const closing = this.state.closed;
    const mine = closing?.by === this.view.id;
    if (mine && closing?.reason === "upgrade") this.#hadUpgrade = true;
    // The view that asked for a restart is about to be replaced itself, and its successor starts the host.
    const replaced = closing?.reason === "upgrade" || (closing?.reason === "restart" && !mine);
    if (closing && !replaced) {
      this.#rest(closing);
      return;
    }
    this.#setStatus({ kind: "reconnecting", planned: replaced });
    void this.#recover(Date.now() + (replaced && closing?.by && !mine ? SUCCESSOR_GRACE_MS : 0), 25);
  }

  async #recover(startAfter: number, pause: number): Promise<void> {
    const mode = Date.now() < startAfter ? "join" : "recover";
    try {
      await this.#connect(mode);
    } catch (error) {
      if (this.status.kind !== "reconnecting") return;
      if (isRefusal(error) && error.kind !== "unavailable") this.#rest(null, messageOf(error));
      else this.#later(pause, () => this.#recover(startAfter, Math.min(pause * 1.5, mode === "join" ? 200 : 2000)));
    }
  }

  #rest(closing: Closing | null, problem?: string): void {
    this.#setStatus({ kind: "resting", closing, problem });
    const poll = (): void => {
      if (this.status.kind === "resting") this.#later(RESTING_POLL_MS, () => this.#connect("join").catch(poll));
    };
    if (closing?.reason !== "deleted") poll();
  }

  async #revived(): Promise<Peer> {
    while (!this.#peer) {
      if (this.status.kind === "closed") throw new ConnectionCut();
      if (this.status.kind === "reconnecting") await this.#nextUpdate();
      else if (this.#connecting) await this.#connecting.catch(() => {});
      else
        await this.#connect(
          this.status.kind === "resting" && this.status.closing?.reason === "restart" ? "recover" : "open",
        );
    }
    return this.#peer;
  }

  #nextUpdate(): Promise<void> {
    return new Promise((resolve) => {
      const stop = this.subscribe(() => {
        stop();
        resolve();
      });
    });
  }

  #later(ms: number, run: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(run, ms);
  }

  #setStatus(status: LinkStatus): void {
    clearTimeout(this.#timer);
    this.status = status;
    this.#tell({ type: "link/status" });
  }

  #tell(update: LinkUpdate): void {
    for (const listener of [...this.#listeners]) listener(update);
  }
}
