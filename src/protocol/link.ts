import { AskedQuestions } from "./asked.ts";
import { build, PROTOCOL_VERSION } from "./build.ts";
import type { ConversationEvent, NumberedEvent } from "./events.ts";
import { newId } from "./id.ts";
import { limits, refuseOver } from "./limits.ts";
import type { Login } from "./login.ts";
import { isCommand, type Outcome, type Question } from "./outcome.ts";
import { type Channel, ConnectionCut, Peer } from "./peer.ts";
import { isUsersAction, mayGoToAnotherHost, type Pending } from "./pending.ts";
import { Pulse } from "./pulse.ts";
import { reduce } from "./reducer.ts";
import { isRefusal, messageOf, Refusal } from "./refusal.ts";
import type { Method, Params, Result, ViewHandlers } from "./requests.ts";
import { seenOfAll } from "./seen.ts";
import type { Closing, ConversationState } from "./state.ts";
import { withOlder } from "./state.ts";
import type { TerminalKind, ViewInfo, ViewKind } from "./views.ts";
import { can, declareView } from "./views.ts";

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

export type LinkUpdate = ConversationEvent | { type: "link/snapshot" | "link/paged" | "link/status" | "link/waiting" };

export interface LinkOptions {
  conversation: string;
  kind: ViewKind;
  dial: Dial;
  cwd?: string;
  /** A terminal's. */
  login?: Login;
  /** The way to the host crosses a network, so a connection can die unnoticed, and the host has another clock. */
  remote?: boolean;
}

/** With `steer`, a prompt goes in at the next step of the turn that the view sees. */
type SubmitOptions = Partial<Omit<Params<"input/submit">, "text" | "steer">> & { steer?: boolean };

/** How long the other views leave the one that caused a restart to start the next host. */
const SUCCESSOR_GRACE_MS = 3000;
const AWAIT_AGAIN_MS = 700;
/** A remote connection is given up after this long a silence. The time doubles while that does not help. */
const PATIENCE_MS = { first: 5000, most: 80_000 };
const LOCAL_ATTACH_MS = 30_000;
/** A request that is cut this often may be what cuts the connection. */
const MOST_TRIES = { remote: 50, local: 8 };

/** A view's connection to its conversation, over any transport: it folds events, and outlives hosts and sockets. */
export class Link {
  handlers: ViewHandlers = {};
  view: ViewInfo;
  status: LinkStatus = { kind: "reconnecting", planned: true };
  /** Set by the first snapshot, before `open` returns. */
  state!: ConversationState;

  /** The link is live, but nothing has come over it for seconds. */
  silent = false;
  /** The requests that have no answer yet, oldest first. */
  pending: readonly Pending[] = [];

  readonly #options: LinkOptions;
  readonly #listeners = new Set<(update: LinkUpdate) => void>();
  readonly #questions = new AskedQuestions();
  #peer: Peer | null = null;
  #pulse: Pulse | null = null;
  #connecting: { mode: DialMode; done: Promise<void>; giveUp: AbortController } | null = null;
  #revival: Promise<Peer> | null = null;
  /** The numbers of the pending requests that a host may have carried out. */
  readonly #unsure = new Set<number>();
  #requests = 0;
  #attempts = 0;
  #patience = PATIENCE_MS.first;
  /** How far the host's clock is ahead. */
  #skew = 0;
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

  /** Waits out a reconnect, wakes a resting conversation, and is sent again after a cut. The host acts on it once. */
  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    const request = { number: ++this.#requests, since: Date.now(), method, params } as Pending;
    this.#setPending([...this.pending, request], request);
    try {
      return await this.#deliver(request);
    } finally {
      this.#unsure.delete(request.number);
      this.#setPending(
        this.pending.filter((other) => other !== request),
        request,
      );
    }
  }

  /** Sends what the user typed. If it throws, the view gives the text back. */
  async submit(text: string, { steer, ...more }: SubmitOptions = {}): Promise<Outcome> {
    refuseOver(limits.message, text.length + (more.piped?.length ?? 0), "The message");
    const seen = isCommand(text) ? seenOfAll(this.state, Date.now() + this.#skew) : undefined;
    return this.request("input/submit", {
      id: newId(),
      seen,
      ...more,
      text,
      steer: steer ? this.state.turn?.id : undefined,
    });
  }

  /** Stops the turn that this view sees, and no later one. */
  async interrupt(): Promise<void> {
    if (this.state.turn) await this.request("turn/interrupt", { turn: this.state.turn.id });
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
    const history = withOlder(this.state.history, page);
    if (!history) return;
    this.state = { ...this.state, history };
    this.#tell({ type: "link/paged" });
  }

  /** Drops the connection, and makes a new one. */
  reconnect(): void {
    this.#peer?.close();
  }

  /** Finds out at once whether the connection still works, as after sleep or a change of network. */
  check(): void {
    this.#pulse?.probeNow();
    if (this.#connecting?.mode === "await") this.#connecting.giveUp.abort();
  }

  close(): void {
    this.#setStatus({ kind: "closed" });
    this.#connecting?.giveUp.abort();
    this.#pulse?.stop();
    this.#peer?.notify("view/leave", {});
    this.#peer?.close();
  }

  async #deliver<Answer>(request: Pending): Promise<Answer> {
    /** The epoch of a host that may have carried the request out. */
    let lostIn: string | null = null;
    for (let tries = 1; ; tries++) {
      const peer = this.#peer ?? (await this.#revived());
      const { epoch } = this.state;
      if (lostIn !== null && lostIn !== epoch && !mayGoToAnotherHost(request)) {
        throw new Refusal(
          "unavailable",
          "The host was lost during that command. Check its effect before you repeat it.",
        );
      }
      const ticket = { number: request.number, oldest: this.pending[0]?.number ?? request.number };
      try {
        return await peer.request(request.method, { ...request.params, ticket });
      } catch (error) {
        if (!(error instanceof ConnectionCut)) throw error;
        if (this.#hostMadeWay()) continue;
        if (this.status.kind === "resting" || tries >= MOST_TRIES[this.#options.remote ? "remote" : "local"])
          throw error;
        lostIn ??= epoch;
        this.#unsure.add(request.number);
      }
    }
  }

  #setPending(pending: readonly Pending[], changed: Pending): void {
    this.pending = pending;
    this.#pulse?.wake();
    if (isUsersAction(changed)) this.#tell({ type: "link/waiting" });
  }

  /** The host ended by itself or for a successor. Such a host takes no more requests, so they go to the next one. */
  #hostMadeWay(): boolean {
    const { status } = this;
    return status.kind === "reconnecting"
      ? status.planned
      : status.kind === "resting" && status.closing?.reason === "idle";
  }

  #connect(mode: DialMode): Promise<void> {
    if (!this.#connecting) {
      const giveUp = new AbortController();
      const done = this.#attach(mode, giveUp).finally(() => {
        this.#connecting = null;
      });
      this.#connecting = { mode, done, giveUp };
    }
    return this.#connecting.done;
  }

  async #attach(mode: DialMode, giveUp: AbortController): Promise<void> {
    const { conversation, cwd, login, dial, remote } = this.#options;
    const peer: Peer = new Peer(await dial(mode, giveUp.signal), {
      heard: () => peer === this.#peer && this.#pulse?.heard(),
      request: (method, params) => this.#answer(method, params),
      notification: (method, params) => this.#receive(peer, method, params),
      close: () => this.#lose(peer),
    });
    const timeUp = (): void => {
      this.#bePatient();
      giveUp.abort();
    };
    const deadline = mode === "await" ? undefined : setTimeout(timeUp, remote ? 2 * this.#patience : LOCAL_ATTACH_MS);
    const givenUp = new Promise<never>((_, reject) => {
      giveUp.signal.addEventListener("abort", () => peer !== this.#peer && reject(new ConnectionCut()));
      if (giveUp.signal.aborted) reject(new ConnectionCut());
    });
    const asked = this.#questions.ids;
    try {
      const hello = {
        protocol: PROTOCOL_VERSION,
        build: this.#hadUpgrade ? 0 : build.time,
        conversation,
        view: this.view,
        cwd,
        login,
        attempt: ++this.#attempts,
      };
      const { now, questions } = await Promise.race([
        givenUp,
        peer.request<Result<"view/attach">>("view/attach", hello),
      ]);
      if (remote) this.#skew = now - Date.now();
      this.#questions.withdraw(asked.filter((id) => !questions.includes(id)));
    } catch (error) {
      peer.close();
      throw error;
    } finally {
      clearTimeout(deadline);
    }
  }

  #receive(peer: Peer, method: string, params: unknown): void {
    if (this.status.kind === "closed") peer.close();
    else if (method === "state/snapshot") this.#adopt(peer, params as ConversationState);
    else if (method === "state/event") this.#fold(peer, params as NumberedEvent);
    else if (method === "view/withdraw") this.#questions.withdraw([(params as { id: string }).id]);
  }

  #adopt(peer: Peer, snapshot: ConversationState): void {
    this.state = snapshot;
    if (peer !== this.#peer) this.#listenTo(peer);
    if (this.status.kind !== "live") this.#setStatus({ kind: "live" });
    this.#tell({ type: "link/snapshot" });
  }

  #listenTo(peer: Peer): void {
    const { remote = false } = this.#options;
    this.#peer = peer;
    this.#pulse?.stop();
    this.#pulse = new Pulse({
      matters: () => remote || (can(this.view, "answer") && (this.pending.length > 0 || this.state.turn !== null)),
      probe: async () => {
        const { now } = await peer.request<Result<"host/ping">>("host/ping", {});
        if (remote) this.#skew = now - Date.now();
        if (this.pending.length === 0) this.#patience = PATIENCE_MS.first;
      },
      report: (quietMs) => {
        this.#setSilent(quietMs > 0);
        if (!remote || quietMs < this.#patience) return;
        // A large message on a slow network looks like silence too, and must get through in the end.
        this.#bePatient();
        peer.close();
      },
    });
    this.#pulse.wake();
  }

  #bePatient(): void {
    this.#patience = Math.min(2 * this.#patience, PATIENCE_MS.most);
  }

  #setSilent(silent: boolean): void {
    if (silent === this.silent) return;
    this.silent = silent;
    this.#tell({ type: "link/waiting" });
  }

  #fold(peer: Peer, { epoch, seq, event }: NumberedEvent): void {
    if (epoch !== this.state.epoch || seq !== this.state.seq + 1) {
      // A gap: attaching again brings a new snapshot.
      peer.close();
      return;
    }
    this.state = reduce(this.state, event);
    this.#pulse?.wake();
    this.#tell(event);
  }

  async #answer(method: string, params: unknown): Promise<unknown> {
    if (method === "view/wake") return this.handlers.wake?.((params as { target: TerminalKind }).target);
    const { id, question } = params as { id: string; question: Question };
    return this.#questions.answer(id, question, (asked, signal) => this.handlers.ask?.(asked, signal));
  }

  #lose(peer: Peer): void {
    if (peer !== this.#peer) return;
    this.#peer = null;
    this.#pulse?.stop();
    this.silent = false;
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
    if (closing?.reason !== "deleted") this.#awaitHost(0);
  }

  /** The wait ends early only if the way to the host is lost. */
  #awaitHost(after: number): void {
    if (this.status.kind !== "resting") return;
    this.#later(after, () => this.#connect("await").catch(() => this.#awaitHost(AWAIT_AGAIN_MS)));
  }

  /** All requests wait on one promise, so that they go out in the order in which they were made. */
  #revived(): Promise<Peer> {
    this.#revival ??= this.#revive().finally(() => {
      this.#revival = null;
    });
    return this.#revival;
  }

  async #revive(): Promise<Peer> {
    while (!this.#peer) {
      // A request that a frozen host may still carry out must not be reported as failed.
      const persist = this.#unsure.size > 0;
      const { status } = this;
      if (status.kind === "closed") throw new ConnectionCut();
      if (status.kind !== "resting") await this.#nextUpdate();
      else if (this.#connecting) {
        if (this.#connecting.mode === "await") this.#connecting.giveUp.abort();
        await this.#connecting.done.catch(() => {});
      } else {
        await this.#connect(status.closing?.reason === "restart" || persist ? "recover" : "open").catch((error) => {
          const mayPass = isRefusal(error, "unavailable")
            ? persist || this.#options.remote
            : persist && isRefusal(error, "locked");
          if (!mayPass) throw error;
          return new Promise((resolve) => setTimeout(resolve, AWAIT_AGAIN_MS));
        });
      }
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
    if (status.kind === "resting" || status.kind === "closed") this.#questions.withdraw(this.#questions.ids);
    this.#tell({ type: "link/status" });
  }

  #tell(update: LinkUpdate): void {
    for (const listener of [...this.#listeners]) listener(update);
  }
}
