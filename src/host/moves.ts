import { once } from "node:events";
import { chmodSync, existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Conversation } from "../agent/conversation.ts";
import { type Asker, confirm, type MoveControls } from "../commands/command.ts";
import { replaceFile } from "../config/write.ts";
import { newId } from "../protocol/id.ts";
import type { Departure } from "../protocol/machines.ts";
import type { Held, MoveStep } from "../protocol/moves.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { Method, Params } from "../protocol/requests.ts";
import { DEPARTURE_FILE } from "../store/departure.ts";
import { LOG_FILE } from "../store/ids.ts";
import { SAVED_FILE } from "../store/saved.ts";
import type { Connection } from "./connection.ts";

/** These change nothing that travels. */
const HARMLESS: Method[] = [
  "view/update",
  "view/presence",
  "input/complete",
  "input/preview",
  "history/page",
  "history/search",
];

interface Move {
  id: string;
  asker: Asker;
  over: AbortController;
  /** The connection of the program that makes the move. The move ends with it. */
  mover?: Connection;
  /** The log's length, once nothing may change. */
  heldAt?: number;
}

/** The source's part in a move. Until the commit it only waits, so a move that fails leaves it as it was. */
export class Moves implements MoveControls {
  readonly #conversation: Conversation;
  readonly #leave: () => Promise<void>;
  #move: Move | null = null;
  #hasLeft = false;

  constructor(conversation: Conversation, leave: () => Promise<void>) {
    this.#conversation = conversation;
    this.#leave = leave;
  }

  offer(asker: Asker): string {
    if (this.#move?.mover) throw new Refusal("conflict", 'A move is under way. "/move cancel" calls it off.');
    this.#move = { id: newId(), asker, over: new AbortController() };
    return this.#move.id;
  }

  cancel(): boolean {
    const move = this.#move;
    if (!move || this.#hasLeft) return false;
    this.#move = null;
    this.#show(null);
    move.over.abort(new Refusal("conflict", "The move was called off. Nothing has changed."));
    return move.mover !== undefined;
  }

  /** A request that must wait gets a promise, which resolves if the move fails. Otherwise its view sends it on. */
  delay(method: Method, params: unknown): Promise<unknown> | null {
    const move = this.#move;
    if (move?.heldAt === undefined || HARMLESS.includes(method)) return null;
    const text = method === "input/submit" ? (params as Params<typeof method>).text : "";
    if (/^\s*\/move\s+cancel\s*$/.test(text)) return null;
    if (method !== "turn/interrupt") return once(move.over.signal, "abort");
    this.cancel();
    return null;
  }

  lost(connection: Connection): void {
    if (this.#move?.mover === connection && this.cancel())
      this.#conversation.journal.notice("warning", "The move was cut off. The conversation stays here, as it was.");
  }

  async take(request: MoveStep, connection: Connection): Promise<unknown> {
    const { journal } = this.#conversation;
    const move = this.#move;
    if (move?.id === request.move && request.step === "begin") move.mover ??= connection;
    if (move?.id !== request.move || move.mover !== connection)
      throw new Refusal("conflict", "The move was called off. Nothing has changed.");
    switch (request.step) {
      case "begin":
        return journal.state.permissions;
      case "show":
        return this.#show(request.text);
      case "tell":
        return journal.notice("info", request.text);
      case "confirm":
        this.#show(null);
        return confirm({ ask: (question) => move.asker.ask(question, move.over.signal) }, request.text, request.yes);
      case "hold":
        return this.#hold(move);
      case "commit":
        return this.#commit(move, request);
      case "abandon":
        if (request.problem) journal.notice("error", request.problem);
        return this.cancel();
    }
  }

  async #hold(move: Move): Promise<Held> {
    const { journal, turns, changes, autosave } = this.#conversation;
    const { signal } = move.over;
    const turn = await turns.pause(signal);
    signal.throwIfAborted();
    move.heldAt = journal.messages.length;
    await changes.rest();
    journal.catchUp();
    autosave.flush();
    if (autosave.holdsDraft) autosave.write();
    const due = turns.due.map(({ id, steer }) => ({ id, steer }));
    return { permissions: journal.state.permissions, turn, due };
  }

  async #commit(move: Move, { to, left, folder }: Extract<MoveStep, { step: "commit" }>): Promise<void> {
    const { journal } = this.#conversation;
    const inFolder = (name: string): string => join(journal.store.folder, name);
    journal.catchUp();
    if (journal.messages.length !== move.heldAt)
      throw new Refusal("conflict", "The log was written to during the move, so nothing has changed. Try again.");
    const record = (): void => {
      const departure: Departure = { move: move.id, to, left, folder, bytes: statSync(inFolder(LOG_FILE)).size };
      replaceFile(inFolder(DEPARTURE_FILE), JSON.stringify(departure));
    };
    record();
    this.#hasLeft = true;
    await this.#leave();
    record();
    for (const file of [LOG_FILE, SAVED_FILE, "config.toml"].map(inFolder))
      if (existsSync(file)) chmodSync(file, 0o400);
  }

  #show(moving: string | null): void {
    const { journal } = this.#conversation;
    if (moving !== (journal.state.moving ?? null)) journal.emit({ type: "move/changed", moving });
  }
}
