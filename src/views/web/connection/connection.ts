import { Link, type LinkStatus, type LinkUpdate } from "../../../protocol/link.ts";
import { ConnectionCut } from "../../../protocol/peer.ts";
import { isUsersAction } from "../../../protocol/pending.ts";
import { isRefusal, messageOf } from "../../../protocol/refusal.ts";
import type { Result } from "../../../protocol/requests.ts";
import { type ConversationState, messageCount, withOlder } from "../../../protocol/state.ts";
import { Observable } from "../parts/observable.ts";
import { pause } from "../parts/pause.ts";
import { reportPresence } from "./presence.ts";
import type { Server } from "./server.ts";

/** How long a host may take before the history is fetched from the disk meanwhile. */
const PREVIEW_AFTER_MS = 120;
const RETRY_MS = { unavailable: 1000, locked: 3000 };

export type Standing =
  | LinkStatus
  | { kind: "opening"; problem?: string }
  /** No host can be had, as when another program holds the lock. What is on disk still shows. */
  | { kind: "readOnly"; problem: string }
  | { kind: "missing"; problem: string };

/** The page's way to one conversation: a link once there is one, and until then what the disk holds. */
export class Connection extends Observable {
  readonly id: string;
  readonly server: Server;
  link: Link | null = null;
  #standing: Standing = { kind: "opening" };
  #stored: ConversationState | null = null;
  #frame = 0;
  readonly #closing = new AbortController();

  constructor(server: Server, id: string) {
    super();
    this.server = server;
    this.id = id;
  }

  get state(): ConversationState | null {
    return this.link?.state ?? this.#stored;
  }

  get isClosed(): boolean {
    return this.#closing.signal.aborted;
  }

  get standing(): Standing {
    return this.link?.status ?? this.#standing;
  }

  /** Goes on trying while the server is down or the lock is held. Gives `null` if there will be no link. */
  async open(): Promise<Link | null> {
    const { signal } = this.#closing;
    setTimeout(() => this.state || signal.aborted || this.#readStored(), PREVIEW_AFTER_MS);
    while (!signal.aborted) {
      try {
        const link = await Link.open({
          conversation: this.id,
          kind: "web",
          remote: true,
          dial: (mode, giveUp, name) => this.server.dial(name, mode, giveUp),
        });
        if (!signal.aborted) return this.#adopt(link);
        link.close();
      } catch (error) {
        await this.#note(error);
        if (!isRefusal(error, "unavailable", "locked")) break;
        await pause(error.kind === "locked" ? RETRY_MS.locked : RETRY_MS.unavailable);
      }
    }
    return null;
  }

  close(): void {
    this.#closing.abort();
    this.link?.close();
    this.changed();
  }

  /** The link, once it has opened. It throws the reason if the conversation cannot be written. */
  async linked(): Promise<Link> {
    await this.until(() => this.standing.kind !== "opening");
    if (this.link) return this.link;
    throw "problem" in this.#standing ? new Error(this.#standing.problem) : new ConnectionCut();
  }

  /** Resolves when the condition holds, or the connection is closed. */
  until(holds: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!holds() && !this.#closing.signal.aborted) return;
        stop();
        resolve();
      };
      const stop = this.subscribe(check);
      check();
    });
  }

  /** Resolves with the folder's new name, once all that was sent or typed has reached the host. */
  async renamed(): Promise<string | null> {
    await this.until(() => !!this.link && this.link.state.id !== this.id && !this.link.pending.some(isUsersAction));
    // Nothing announces that the draft has arrived, but requests are answered in order.
    while (!this.isClosed && this.link?.pending.some(({ method }) => method === "draft/set"))
      await this.link.request("host/ping", {}).catch(() => {});
    return this.isClosed ? null : (this.link?.state.id ?? null);
  }

  async loadOlder(): Promise<void> {
    if (this.link) return this.link.loadOlder();
    const shown = this.#stored;
    if (!shown) return;
    const { history: page } = await this.server.stored(this.id, shown.history.start);
    if (shown !== this.#stored) return;
    this.#stored = { ...shown, history: withOlder(shown.history, page) ?? shown.history };
    this.changed();
  }

  /** Gives the path that the file has on the host. */
  async upload(name: string, base64: string): Promise<Result<"attachment/add">> {
    return (await this.linked()).request("attachment/add", { name, base64 });
  }

  #adopt(link: Link): Link {
    this.link = link;
    const noteMachine = (): void => this.server.whereabouts.note(link.state.id, link.machine?.name ?? null);
    noteMachine();
    link.subscribe(({ type }) => (type === "link/snapshot" || type === "conversation/renamed") && noteMachine());
    link.subscribe((update) => this.#follow(update));
    // After sleep or a change of network, a socket can be dead and still look open.
    const { signal } = this.#closing;
    for (const event of ["online", "focus", "pageshow"]) addEventListener(event, () => link.check(), { signal });
    document.addEventListener("visibilitychange", () => link.check(), { signal });
    reportPresence(link.presence, signal);
    this.changed();
    return link;
  }

  /** The first piece of text in a frame is drawn while the frame is awaited, and all later ones together in it. */
  #follow({ type }: LinkUpdate): void {
    const streams = type === "reply/grew" || type === "tool/output";
    if (!streams || !this.#frame) this.changed();
    if (!streams) return;
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.changed();
    });
  }

  async #note(error: unknown): Promise<void> {
    const kind = isRefusal(error, "unavailable") ? "opening" : isRefusal(error, "missing") ? "missing" : "readOnly";
    this.#standing = { kind, problem: messageOf(error) };
    this.changed();
    if (kind === "readOnly") await this.#readStored();
  }

  async #readStored(): Promise<void> {
    if (this.server.whereabouts.of(this.id)) return;
    const stored = await this.server.stored(this.id).catch(() => null);
    // The pages that the reader has loaded stay, unless the log has changed.
    if (!stored || (this.#stored && messageCount(this.#stored.history) === messageCount(stored.history))) return;
    this.#stored = stored;
    this.changed();
  }
}
