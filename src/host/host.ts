import { statSync } from "node:fs";
import type { Socket } from "node:net";
import type { Conversation } from "../agent/conversation.ts";
import { hostFiles } from "../config/places.ts";
import { removeFile } from "../config/write.ts";
import { build } from "../protocol/build.ts";
import type { ConversationEvent } from "../protocol/events.ts";
import type { LineChannel } from "../protocol/lines.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { HostLaunch } from "../protocol/requests.ts";
import type { Closing } from "../protocol/state.ts";
import type { TerminalKind } from "../protocol/views.ts";
import { needs } from "../protocol/views.ts";
import type { HostAccess } from "./access.ts";
import { type Carry, readCarry, writeCarry } from "./carry.ts";
import { Connection } from "./connection.ts";
import { crashesSoFar } from "./crashes.ts";
import { eventLine } from "./event-line.ts";
import { EventTail } from "./event-tail.ts";
import { followFolder, watchFor, watchOwnFolder } from "./folder-watch.ts";
import { secondsToLive } from "./lifetime.ts";
import type { Listener } from "./listener.ts";
import type { Moves } from "./moves.ts";
import { Phone } from "./notify/phone.ts";
import { requestHandler } from "./requests.ts";
import type { View } from "./view.ts";
import { Views } from "./views.ts";

const SOURCES: Record<HostLaunch["source"], string> = {
  terminal: "a terminal",
  server: "the server",
  script: "a script",
  editor: "an editor",
};

/** A parked terminal that outlasted the last host finds a new one within this time. */
const REJOIN_MS = 1500;

/** Serves one conversation to its views, and decides when to end. */
export class Host implements HostAccess {
  readonly conversation: Conversation;
  readonly views: Views;
  readonly phone: Phone;
  /** Resolves when the lock is free and every view has been told. */
  readonly ended: Promise<void>;
  moving: Moves | null = null;
  readonly #launch: HostLaunch;
  readonly #listener: Listener;
  readonly #connections = new Set<Connection>();
  readonly #handle: ReturnType<typeof requestHandler>;
  readonly #startedAt = Date.now();
  readonly #stopWatching: () => void;
  #trial: Carry["trial"];
  #tail: EventTail | null = null;
  #markEnded: () => void = () => {};
  #closing: Promise<void> | null = null;
  #idleTimer: NodeJS.Timeout | undefined;
  /** This is a subagent's host, and no view is still on its way to it. */
  #isDismissed = false;
  /** The newest view whose build is newer than this host's. */
  #newerView: View | null = null;

  constructor(conversation: Conversation, launch: HostLaunch, listener: Listener) {
    this.conversation = conversation;
    this.views = new Views(conversation);
    this.phone = new Phone(conversation, this.views);
    this.#launch = launch;
    this.#handle = requestHandler(this);
    this.#listener = listener;
    this.ended = new Promise((resolve) => {
      this.#markEnded = resolve;
    });
    conversation.turns.scriptsOnly = launch.source === "script";
    const carry = readCarry(this.#files.carry);
    this.#trial = { startedAt: this.#startedAt, crashesBefore: crashesSoFar(carry) };
    this.#takeOver(carry);
    conversation.journal.subscribe((event) => this.#relay(event));
    this.#stopWatching = watchOwnFolder(watchFor(launch), conversation.site.places.logs, conversation.journal);
    this.#keepCarry();
    this.#watchIdle();
  }

  get closing(): boolean {
    return this.#closing !== null;
  }

  get #files(): ReturnType<typeof hostFiles> {
    return hostFiles(this.conversation.site.places, this.conversation.state.id);
  }

  accept(channel: LineChannel, socket?: Socket): void {
    followFolder(this.conversation.journal);
    const connection = new Connection(channel, socket, this.conversation.journal, {
      request: this.#handle,
      leave: (leaving) => this.#detach(leaving, true),
      close: (closed) => {
        this.#connections.delete(closed);
        this.moving?.lost(closed);
        this.#detach(closed, false);
      },
    });
    this.#connections.add(connection);
  }

  async moves(): Promise<Moves> {
    const { Moves } = await import("./moves.ts");
    this.moving ??= new Moves(this.conversation, () => {
      // The turn goes on elsewhere, so no view is to hear how it ends here.
      this.conversation.journal.emit({ type: "host/closed", closing: { reason: "moved" } });
      return this.close({ reason: "moved" });
    });
    return this.moving;
  }

  eventsAfter(seq: number | undefined): string[] | null {
    this.#tail ??= new EventTail();
    return seq === undefined ? null : this.#tail.after(seq);
  }

  compareBuild(view: View, viewBuild: number): void {
    if (viewBuild <= build.time || this.#newerView?.connection) return;
    this.#newerView = view;
    this.conversation.journal.notice(
      "info",
      "This conversation's host is an older build. It is replaced once it is idle.",
    );
    setImmediate(() => this.#upgradeIfIdle());
  }

  async wakeTerminal(target: TerminalKind, parkings: string[]): Promise<boolean> {
    const isParked = ({ info }: View): boolean => info.parked;
    await this.#untilRejoined(() => this.views.attached.some(isParked));
    const parked = this.views.attached.filter(isParked);
    const terminal = parked.findLast(({ info }) => parkings.includes(info.parking ?? ""));
    if (!terminal && parked.length > 0 && parkings.length > 0) {
      throw new Refusal("conflict", "That terminal has taken the conversation back since, so nothing was done.");
    }
    // A page that opened on a host of its own may have been ahead of the terminal.
    const woken = terminal ?? parked.at(-1);
    await woken?.connection?.request("view/wake", { target });
    return woken !== undefined;
  }

  /** Waits, while this host is new, for a view of the last one to attach. */
  #untilRejoined(isThere: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        stop();
        resolve();
      };
      const timer = setTimeout(end, isThere() ? 0 : this.#startedAt + REJOIN_MS - Date.now());
      const stop = this.conversation.journal.subscribe(
        ({ type }) => type === "views/changed" && setImmediate(() => isThere() && end()),
      );
    });
  }

  /**
   * Resolves once the lock is free. Connections end a moment later, so the request that asked is still answered. A host
   * with something that the disk refused outlasts an /exit, to write it once there is room, and refuses a handover.
   */
  async close(closing: Closing): Promise<void> {
    if (!this.closing) this.conversation.autosave.flush();
    if (!this.closing && this.#holdsUnsaved()) {
      if (closing.reason === "exit" && closing.by) return;
      if (closing.reason === "released" || (closing.reason === "restart" && closing.by)) {
        this.conversation.journal.catchUp();
        this.conversation.autosave.write();
      }
    }
    this.#closing ??= this.#shutDown(closing).finally(() => {
      setImmediate(async () => {
        await Promise.all([...this.#connections].map((connection) => connection.end()));
        await this.phone.sent();
        this.#markEnded();
      });
    });
    return this.#closing;
  }

  async #shutDown(closing: Closing): Promise<void> {
    const { journal, turns } = this.conversation;
    const { source } = this.#launch;
    clearTimeout(this.#idleTimer);
    this.#stopWatching();
    let carry: Carry | null = closing.reason === "idle" ? { source } : null;
    if (closing.reason === "restart" || closing.reason === "upgrade") {
      await turns.stop();
      const due = turns.due.map(({ id }) => id);
      carry = {
        source,
        permissions: journal.state.permissions,
        shell: await this.conversation.workspace.toolbox.shellState(),
        due,
      };
    }
    try {
      await this.conversation.stop();
      await this.phone.flush(closing);
      if (closing.reason === "deleted") {
        await (await import("../worktrees/remove.ts")).removeWorktrees(this.conversation.site, journal.state.id);
        journal.store.remove();
        await this.conversation.retieSubagents(journal.state.id);
        await this.conversation.changes.sweep(true);
      }
    } finally {
      writeCarry(this.conversation.site.places, journal.state.id, carry);
      if (statSync(this.#files.log, { throwIfNoEntry: false })?.size === 0) removeFile(this.#files.log);
      // The socket goes before the lock, or it could be the next host's that is removed.
      this.#listener.stopListening();
      journal.store.close();
      this.#listener.removeRecord();
      journal.emit({ type: "host/closed", closing });
    }
  }

  #detach(connection: Connection, forGood: boolean): void {
    if (this.views.on(connection) && this.conversation.lineage?.isLed) this.#isDismissed = true;
    if (!this.closing && this.views.detach(connection, forGood)) this.views.show();
  }

  #relay(event: ConversationEvent): void {
    const { epoch, seq, closed } = this.conversation.state;
    if (closed?.reason === "moved" && this.closing) return;
    const line = eventLine(epoch, seq, event);
    this.#tail?.add(seq, line);
    for (const { connection } of this.views.attached) connection?.sendEvent(line);
    if (event.type === "conversation/renamed") {
      this.#listener.rename(event.id);
      this.conversation.retieSubagents(event.from, event.id).catch(console.error);
    }
    if (this.closing || event.type === "reply/grew" || event.type === "tool/output") return;
    const isProven = event.type === "history/appended" && this.#trial !== undefined;
    if (isProven) this.#trial = undefined;
    if (isProven || event.type === "permissions/changed") this.#keepCarry();
    if (this.#newerView) setImmediate(() => this.#upgradeIfIdle());
    this.#watchIdle();
  }

  #holdsUnsaved(): boolean {
    const { journal, autosave, turns } = this.conversation;
    return !turns.busy && (journal.unwritten.length > 0 || autosave.holdsDraft);
  }

  /** Something would be lost with the host, so it does not end by itself. */
  #isNeeded(): boolean {
    return (
      this.#holdsUnsaved() ||
      Boolean(this.conversation.state.moving) ||
      this.views.attached.some(({ isWritingAnswer }) => isWritingAnswer)
    );
  }

  /** However short the setting, the view that started the host gets to attach. */
  #watchIdle(least: number = this.#isDismissed ? 0 : this.#startedAt + REJOIN_MS - Date.now()): void {
    clearTimeout(this.#idleTimer);
    const seconds = secondsToLive(this.conversation.state, this.conversation.config.current.user.segue.idleSeconds);
    if (seconds === null) return;
    this.#idleTimer = setTimeout(
      () => (this.#isNeeded() ? this.#watchIdle(REJOIN_MS) : this.close({ reason: "idle" })),
      Math.max(seconds * 1000, least),
    );
  }

  #upgradeIfIdle(): void {
    const { turn, jobs, views } = this.conversation.state;
    const newer = this.views.attached.find((view) => view === this.#newerView);
    if (!newer) this.#newerView = null;
    if (!newer || turn || jobs > 0 || this.#isNeeded()) return;
    if (views.some((view) => needs(view, "everyEvent"))) return;
    void this.close({ reason: "upgrade", by: newer.info.id });
  }

  /** What the next host gets if this one dies. */
  #keepCarry(): void {
    const { id, permissions } = this.conversation.state;
    writeCarry(this.conversation.site.places, id, { source: this.#launch.source, permissions, trial: this.#trial });
  }

  #takeOver(carry: Carry | null): void {
    const { journal, workspace, modes, queue, turns } = this.conversation;
    const { source, recovering } = this.#launch;
    if (carry && carry.source !== source && !journal.state.parent) {
      const change = `${SOURCES[source]} and has its environment; the last one's came from ${SOURCES[carry.source]}`;
      journal.notice("info", `This host was started by ${change}.`);
    }
    if (!carry || !recovering) return;
    if (carry.permissions) journal.emit({ type: "permissions/changed", permissions: carry.permissions });
    // `ask` may only mean that no person had opened the conversation yet. If it was chosen, it was saved.
    if (carry.permissions && carry.permissions.mode !== "ask") modes.set(carry.permissions.mode);
    if (carry.shell) workspace.toolbox.restoreShell(carry.shell);
    if (!carry.due?.length) return;
    queue.show(queue.prompts.map((prompt) => ({ ...prompt, held: !carry.due?.includes(prompt.id) })));
    turns.next();
  }
}
