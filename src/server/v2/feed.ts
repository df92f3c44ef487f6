import { statSync } from "node:fs";
import { join } from "node:path";
import type { Hosts } from "../../client/hosts.ts";
import { watchFolder } from "../../client/watch-folder.ts";
import type { Places } from "../../config/places.ts";
import { type DialMode, Link, type LinkUpdate } from "../../protocol/link.ts";
import { type Channel, ConnectionCut } from "../../protocol/peer.ts";
import { isRefusal, messageOf, Refusal } from "../../protocol/refusal.ts";
import type { ConversationState } from "../../protocol/state.ts";
import { folderOf, LOG_FILE } from "../../store/ids.ts";
import { readLog } from "../../store/read.ts";
import { dialPolitely, GRACE_MS } from "../dial.ts";
import { Audience } from "./audience.ts";
import { Narrator } from "./narrator.ts";
import type { Sessions } from "./sessions.ts";
import { apiConfig } from "./shapes.ts";

/** Lets a program finish a run of writes, such as the replacement of the log. */
const SETTLE_MS = 50;

/** The API's one view of a conversation. It follows whatever host there is, and starts one only for a change. */
export class Feed {
  readonly audience: Audience;
  readonly narrator: Narrator;
  closed = false;
  /** The turn that a client's step began. */
  ownTurn: string | null = null;
  readonly #hosts: Hosts;
  readonly #id: string;
  readonly #folder: string;
  readonly #sessions: Sessions;
  readonly #closing = new AbortController();
  #link: Link | null = null;
  #tail: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #awaitsHost = false;
  #logVersion: string;
  #lostAt = 0;
  #quiet = false;
  #title: string | null = null;

  constructor(places: Places, hosts: Hosts, id: string, sessions: Sessions) {
    this.#hosts = hosts;
    this.#id = id;
    this.#folder = folderOf(places, id);
    this.#sessions = sessions;
    this.#logVersion = this.#versionOfLog();
    this.audience = new Audience();
    this.narrator = new Narrator(places, this.#folder, (event) => this.audience.tell(event));
    watchFolder(this.#folder, () => this.#link || this.#lookSoon(), this.#closing.signal, 1);
  }

  /** `null` when there is no host. */
  get state(): ConversationState | null {
    return this.#link?.state ?? null;
  }

  /** `work` starts with a live host joined, if there is one. */
  inOrder<Value>(work: (feed: Feed) => Promise<Value>): Promise<Value> {
    const done = this.#tail.then(() => this.#join()).then(() => work(this));
    this.#tail = done.catch(() => {});
    return done;
  }

  /** Starts a host if there is none. Call it from `inOrder`. */
  async host(): Promise<Link> {
    return this.#link ?? this.#attach(Date.now() < this.#lostAt + GRACE_MS ? "recover" : "open");
  }

  requireIdle(what: string): void {
    if (!this.state?.turn) return;
    const cure =
      this.state.approvals.length > 0 ? "Answer its pending tool call, or interrupt it." : "Interrupt it, or wait.";
    throw new Refusal("conflict", `${what} has to wait: a generation is in progress. ${cure}`);
  }

  /** A title that changes meanwhile is the client's own doing, and is not announced. */
  quietly<Value>(work: () => Promise<Value>): Promise<Value> {
    this.#quiet = true;
    return work().finally(() => {
      this.#quiet = false;
    });
  }

  close(): void {
    this.closed = true;
    this.#closing.abort();
    clearTimeout(this.#timer);
    this.#link?.close();
    this.audience.dismiss();
  }

  async #join(): Promise<void> {
    if (this.#link || this.closed) return;
    try {
      await this.#attach("join");
    } catch (error) {
      if (!isRefusal(error, "unavailable")) throw error;
      this.#awaitHost();
      this.#readDisk();
    }
  }

  /** A short script, or gptme, may write the log with no host to join. */
  #readDisk(): void {
    const version = this.#versionOfLog();
    if (version === "") this.#gone();
    else if (version !== this.#logVersion) {
      this.narrator.catchUpWithLog({ start: 0, messages: readLog(this.#folder).messages });
    }
    this.#logVersion = version;
  }

  #versionOfLog(): string {
    const stat = statSync(join(this.#folder, LOG_FILE), { throwIfNoEntry: false });
    return stat ? `${stat.mtimeMs} ${stat.size}` : "";
  }

  #lookSoon(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#look();
    }, SETTLE_MS);
  }

  /** What keeps a look from working is told to the next request. */
  #look(): void {
    this.inOrder(async () => {}).catch(() => {});
  }

  /** The host that turns up is joined by a look, so that joining keeps its place among the requests. */
  #awaitHost(): void {
    if (this.#awaitsHost) return;
    this.#awaitsHost = true;
    this.#hosts.dial({ conversation: this.#id }, "await", this.#closing.signal).then(
      (channel) => {
        channel.close();
        this.#awaitsHost = false;
        this.#look();
      },
      () => {
        this.#awaitsHost = false;
      },
    );
  }

  async #attach(mode: DialMode): Promise<Link> {
    const link = await attachOnce(this.#id, () => dialPolitely(this.#hosts, this.#id, mode), mode);
    if (this.closed) link.close();
    if (link.status.kind !== "live") {
      link.close();
      throw new ConnectionCut();
    }
    this.#link = link;
    this.#title = link.state.settings.title;
    link.subscribe((update) => {
      try {
        this.#hear(link, update);
      } catch (error) {
        // Some events are told with what is on disk, which another program may have spoiled.
        this.audience.tell({ type: "error", error: messageOf(error) });
      }
    });
    this.narrator.catchUp(link.state);
    return link;
  }

  #hear(link: Link, update: LinkUpdate): void {
    switch (update.type) {
      case "link/status":
        if (link === this.#link && link.status.kind !== "live") this.#lose(link);
        break;
      case "link/waiting":
        break;
      case "link/snapshot":
      case "link/paged":
        this.narrator.catchUp(link.state);
        if (link.state.turn?.id !== this.ownTurn) this.audience.turnOver();
        break;
      case "settings/changed":
        if (update.settings.title !== this.#title && !this.#quiet) {
          this.audience.tell({
            type: "config_changed",
            config: apiConfig(this.#folder, update.settings.tools),
            changed_fields: ["name"],
          });
        }
        this.#title = update.settings.title;
        break;
      case "turn/ended":
        this.narrator.tell(update);
        if (update.ending.kind === "failed") void this.#failed(link, update.id, update.ending.message);
        else this.#ended(update.id);
        break;
      default:
        this.narrator.tell(update);
    }
  }

  /** As in gptme, a step that fails leaves a line in the log. */
  async #failed(link: Link, turn: string, error: string): Promise<void> {
    const message = { role: "system", content: `Error: ${error}` } as const;
    if (turn === this.ownTurn) await link.request("message/append", { message }).catch(() => {});
    this.#tellError(error);
    this.#ended(turn);
  }

  /** gptme's web UI holds its next step back until it hears `step_complete`. */
  #ended(turn: string): void {
    this.audience.tell({ type: "step_complete" });
    if (turn === this.ownTurn) this.audience.turnOver();
  }

  #tellError(error: string): void {
    for (const session of this.#sessions.of(this.#id)) session.lastError = error;
    this.audience.tell({ type: "error", error });
  }

  #lose(link: Link): void {
    const { turn, closed } = link.state;
    this.#link = null;
    link.close();
    if (this.closed) return;
    if (!closed || closed.reason === "restart" || closed.reason === "upgrade") this.#lostAt = Date.now();
    this.narrator.endTurn();
    if (turn) {
      this.#tellError("The conversation's host ended during the turn. No tool call is run again.");
      this.audience.tell({ type: "step_complete" });
    }
    this.audience.turnOver();
    if (closed?.reason === "deleted") this.#gone();
    else this.#lookSoon();
  }

  #gone(): void {
    this.#sessions.forget(this.#id);
    this.close();
  }
}

/** A link that does not reconnect by itself, since that could start a host for a client that only listens. */
async function attachOnce(id: string, dial: () => Promise<Channel>, mode: DialMode): Promise<Link> {
  let attached = false;
  const once = (): Promise<Channel> => (attached ? Promise.reject(new ConnectionCut()) : dial());
  const link = await Link.open({ conversation: id, kind: "api", dial: once }, mode);
  attached = true;
  return link;
}
