import { AskedQuestions } from "./asked.ts";
import { build, PROTOCOL_VERSION } from "./build.ts";
import { Connector, type LinkStatus } from "./connector.ts";
import { Delivery } from "./delivery.ts";
import type { Dial, DialMode } from "./dial.ts";
import type { ConversationEvent, NumberedEvent } from "./events.ts";
import { newId } from "./id.ts";
import { limits, refuseOver } from "./limits.ts";
import { Liveness } from "./liveness.ts";
import type { Login } from "./login.ts";
import { type FarMachine, MACHINE_NOTIFICATION } from "./machines.ts";
import { commandName, isCommand, type Outcome, type Question } from "./outcome.ts";
import { ConnectionCut, Peer } from "./peer.ts";
import { isUsersAction, type Pending } from "./pending.ts";
import { PresenceReporter } from "./presence.ts";
import { reduce } from "./reducer.ts";
import type { LentServer, Method, Params, Result, ViewHandlers } from "./requests.ts";
import { seenOfAll } from "./seen.ts";
import type { ConversationState } from "./state.ts";
import { withOlder } from "./state.ts";
import type { TerminalKind, ViewInfo, ViewKind } from "./views.ts";
import { can, declareView, needs } from "./views.ts";

export { DIAL_MODES, type DialMode } from "./dial.ts";
export type { LinkStatus };

export type LinkUpdate = ConversationEvent | { type: "link/snapshot" | "link/paged" | "link/status" | "link/waiting" };

export interface LinkOptions {
  conversation: string;
  kind: ViewKind;
  dial: Dial;
  cwd?: string;
  /** A terminal's. */
  login?: Login;
  /** Gives MCP servers for the host that has just been dialled. */
  lends?(): LentServer[] | undefined;
  /** The way to the host crosses a network, so a connection can die unnoticed, and the host has another clock. */
  remote?: boolean;
}

/** With `steer`, a prompt goes in at the next step of the turn that the view sees. */
type SubmitOptions = Partial<Omit<Params<"input/submit">, "text" | "steer">> & { steer?: boolean };

/** A view's connection to its conversation, over any transport: it folds events, and outlives hosts and sockets. */
export class Link {
  handlers: ViewHandlers = {};
  view: ViewInfo;
  /** Set by the first snapshot, before `open` returns. */
  state!: ConversationState;
  /** The machine that the host is on, if that is another. */
  machine: FarMachine | null = null;
  /** A report that is lost is not sent again, since it would be stale. */
  readonly presence = new PresenceReporter(
    (sign) => can(this.view, "answer") && this.#peer?.request("view/presence", { sign }).catch(() => {}),
  );

  readonly #options: LinkOptions;
  readonly #listeners = new Set<(update: LinkUpdate) => void>();
  readonly #questions = new AskedQuestions();
  readonly #connector: Connector;
  readonly #delivery: Delivery;
  readonly #liveness: Liveness;
  #attempts = 0;
  #builtIn: string[] | undefined;
  /** A host was replaced for this view. If the next is no newer, replacing that one too would never end. */
  #hadUpgrade = false;

  private constructor(options: LinkOptions) {
    const remote = (): boolean => options.remote === true || this.machine !== null;
    this.#options = options;
    this.view = declareView(newId(), options.kind);
    this.#connector = new Connector({
      remote,
      attach: (mode, giveUp) => this.#attach(mode, giveUp),
      onStatus: ({ kind }) => {
        if (kind === "resting" || kind === "closed") this.#questions.withdraw(this.#questions.ids);
        this.#tell({ type: "link/status" });
      },
    });
    this.#delivery = new Delivery({
      remote,
      connector: this.#connector,
      epoch: () => this.state.epoch,
      onChange: (request) => {
        this.#liveness.wake();
        if (isUsersAction(request)) this.#tell({ type: "link/waiting" });
      },
    });
    this.#liveness = new Liveness({
      remote,
      waits: () => needs(this.view, "host") && (this.pending.length > 0 || this.state.turn !== null),
      hasPending: () => this.pending.length > 0,
      onChange: () => this.#tell({ type: "link/waiting" }),
    });
  }

  static async open(options: LinkOptions, mode: DialMode = "open"): Promise<Link> {
    const link = new Link(options);
    await link.#connector.open(mode);
    return link;
  }

  get status(): LinkStatus {
    return this.#connector.status;
  }

  /** The link is live, but nothing has come over it for seconds. */
  get silent(): boolean {
    return this.#liveness.silent;
  }

  /** The requests that have no answer yet, oldest first. */
  get pending(): readonly Pending[] {
    return this.#delivery.pending;
  }

  /** The listener runs after `state` and `status` have changed. Returns the way to stop it. */
  subscribe(listener: (update: LinkUpdate) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Resolves once something holds of the link, which may be now. */
  until(holds: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const look = (): void => {
        if (holds()) resolve(stop());
      };
      const stop = this.subscribe(look);
      look();
    });
  }

  /** After a restart that this view asked for. Only the link knows to start a host that takes over from the last. */
  async startNextHost(): Promise<void> {
    await this.until(() => this.status.kind !== "live" || this.state.closed === null);
    await this.request("host/ping", {});
  }

  /** Waits out a reconnect, wakes a resting conversation, and is sent again after a cut. The host acts on it once. */
  request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    return this.#delivery.request(method, params);
  }

  /** Any other `/NAME` is a skill or the user's own command, and so becomes a prompt, or is refused. */
  isBuiltInCommand(text: string): boolean {
    return isCommand(text) && (this.#builtIn?.includes(commandName(text)) ?? true);
  }

  /** Sends what the user typed. If it throws, the view gives the text back. */
  async submit(text: string, { steer, ...more }: SubmitOptions = {}): Promise<Outcome> {
    refuseOver(limits.message, text.length + (more.piped?.length ?? 0), "The message");
    const seen = isCommand(text) ? seenOfAll(this.state, this.#liveness.hostTime) : undefined;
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
    this.#liveness.probeNow();
    this.#connector.stopAwaiting();
  }

  close(): void {
    this.#liveness.stop();
    this.#connector.close();
    this.#peer?.notify("view/leave", {});
    this.#peer?.close();
  }

  get #peer(): Peer | null {
    return this.#connector.peer;
  }

  async #attach(mode: DialMode, giveUp: AbortController): Promise<void> {
    const { cwd, login, lends, dial } = this.#options;
    const conversation = this.state?.id ?? this.#options.conversation;
    let machine: FarMachine | null = null;
    const peer: Peer = new Peer(await dial(mode, giveUp.signal, conversation), {
      heard: () => peer === this.#peer && this.#liveness.heard(),
      request: (method, params) => this.#answer(method, params),
      notification: (method, params) => {
        if (method === MACHINE_NOTIFICATION) machine = params as FarMachine;
        else this.#receive(peer, machine, method, params);
      },
      close: () => this.#lose(peer),
    });
    const timeUp = (): void => {
      this.#liveness.bePatient();
      giveUp.abort();
    };
    const deadline = mode === "await" ? undefined : setTimeout(timeUp, this.#liveness.attachMs);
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
        lends: lends?.(),
        attempt: ++this.#attempts,
        after:
          this.state && needs(this.view, "everyEvent") ? { epoch: this.state.epoch, seq: this.state.seq } : undefined,
      };
      const { now, questions, commands } = await Promise.race([
        givenUp,
        peer.request<Result<"view/attach">>("view/attach", hello),
      ]);
      this.#liveness.setClock(now);
      this.#builtIn = commands;
      this.#questions.withdraw(asked.filter((id) => !questions.includes(id)));
    } catch (error) {
      peer.close();
      throw error;
    } finally {
      clearTimeout(deadline);
    }
  }

  #receive(peer: Peer, machine: FarMachine | null, method: string, params: unknown): void {
    if (this.status.kind === "closed") peer.close();
    else if (method === "state/snapshot") this.#adopt(peer, machine, params as ConversationState);
    else if (method === "state/continued") this.#adopt(peer, machine, null);
    else if (method === "state/event") this.#fold(peer, params as NumberedEvent);
    else if (method === "view/withdraw") this.#questions.withdraw([(params as { id: string }).id]);
  }

  /** With no snapshot, the events go on from the last one that came. */
  #adopt(peer: Peer, machine: FarMachine | null, snapshot: ConversationState | null): void {
    this.machine = machine;
    this.state = snapshot ?? this.state;
    if (peer !== this.#peer) this.#liveness.listenTo(peer);
    this.#connector.adopt(peer);
    if (snapshot) this.#tell({ type: "link/snapshot" });
  }

  #fold(peer: Peer, { epoch, seq, event }: NumberedEvent): void {
    if (epoch !== this.state.epoch || seq !== this.state.seq + 1) {
      // A gap: attaching again brings a new snapshot.
      peer.close();
      return;
    }
    this.state = reduce(this.state, event);
    this.#liveness.wake();
    this.presence.follow(event);
    this.#tell(event);
  }

  async #answer(method: string, params: unknown): Promise<unknown> {
    if (method.startsWith("parent/")) return this.handlers.serve?.(method, params);
    if (method === "view/wake") return this.handlers.wake?.((params as { target: TerminalKind }).target);
    const { id, question } = params as { id: string; question: Question };
    const answer = await this.#questions.answer(id, question, (asked, signal) => this.handlers.ask?.(asked, signal));
    // After a cut, the command that asked must be sent again first: the answer may end the host.
    await new Promise((resolve) => setTimeout(resolve));
    return answer;
  }

  #lose(peer: Peer): void {
    if (peer !== this.#peer) return;
    this.#liveness.stop();
    const closing = this.state.closed;
    const mine = closing?.by === this.view.id;
    if (mine && closing?.reason === "upgrade") this.#hadUpgrade = true;
    this.#connector.lose(closing, mine);
  }

  #tell(update: LinkUpdate): void {
    for (const listener of [...this.#listeners]) listener(update);
  }
}
