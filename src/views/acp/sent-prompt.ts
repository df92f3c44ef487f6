import { newId } from "../../protocol/id.ts";
import type { Link, LinkUpdate } from "../../protocol/link.ts";
import { seenOfQueued } from "../../protocol/seen.ts";
import type { QueuedPrompt, TurnEnding } from "../../protocol/state.ts";
import { isUnfinished } from "../../protocol/transcript.ts";

/** `held` and `dropped` are for a prompt that was queued, and got no turn. */
export type Fate = TurnEnding | { kind: "held" | "dropped" };

const LOST: Fate = {
  kind: "failed",
  message: "The host ended before the turn did. Nothing was run twice; /retry goes on from here.",
  exitCode: 1,
};

/** Follows one prompt or command of the editor's through the queue and its turn, from host to host. */
export class SentPrompt {
  readonly id = newId();
  /** The turn that answers it: its own, or one that another view steered it into. */
  turn: string | undefined;
  ending: TurnEnding | undefined;
  isCancelled = false;
  readonly #link: Link;
  readonly #epoch: string;
  readonly #isCommand: boolean;
  #wasQueued = false;
  #calledOff: "queue" | "turn" | undefined;

  constructor(link: Link, isCommand: boolean) {
    this.#link = link;
    this.#epoch = link.state.epoch;
    this.#isCommand = isCommand;
  }

  get queued(): QueuedPrompt | undefined {
    return this.#link.state.queue.prompts.find(({ id }) => id === this.id);
  }

  /** `null` while it is open. It counts only once the host has taken the prompt. */
  get fate(): Fate | null {
    const { state, status } = this.#link;
    const { queued, turn } = this;
    if (this.ending) return this.ending;
    if (this.#isCommand && !turn && !this.#wasQueued) return { kind: "done" };
    if (status.kind === "reconnecting") return null;
    if (status.kind !== "live") return queued ? { kind: "held" } : LOST;
    if (turn && state.turn?.id === turn) return null;
    if (queued) return queued.held && !this.isCancelled ? { kind: "held" } : null;
    if (!turn && !state.history.ids.includes(this.id)) return { kind: "dropped" };
    // The turn's end was missed, in a cut or with its host.
    const ended = state.ended?.id === (turn ?? this.id) ? state.ended.kind : undefined;
    if (ended === "failed") {
      const message = state.notices.findLast(({ level }) => level === "error")?.text ?? "The turn failed.";
      return { kind: ended, message, exitCode: 1 };
    }
    if (ended) return { kind: ended };
    return state.epoch !== this.#epoch && isUnfinished(state.history.messages) ? LOST : { kind: "done" };
  }

  see(update: LinkUpdate): void {
    const { turn } = this.#link.state;
    this.#wasQueued ||= this.queued !== undefined;
    if (turn?.id === this.id || (update.type === "history/appended" && update.id === this.id)) this.turn = turn?.id;
    if (update.type === "turn/ended" && update.id === this.turn) {
      // A turn gives up a prompt that was edited in the queue as it began, and the prompt gets another.
      if (this.queued && update.ending.kind === "done") this.turn = undefined;
      else this.ending = update.ending;
    }
    if (this.isCancelled) this.cancel();
  }

  /** A prompt that is still on its way is called off where it turns up. */
  cancel(): void {
    const { queued } = this;
    const link = this.#link;
    this.isCancelled = true;
    const place = this.turn && link.state.turn?.id === this.turn ? "turn" : queued && "queue";
    if (!place || place === this.#calledOff) return;
    this.#calledOff = place;
    const done =
      queued && place === "queue" ? link.request("queue/drop", { prompt: seenOfQueued(queued) }) : link.interrupt();
    // It has moved on meanwhile, which the next event shows.
    done.catch(() => {});
  }
}
