import type { CommandView } from "../commands/command.ts";
import { newId } from "../protocol/id.ts";
import type { Question } from "../protocol/outcome.ts";
import { ConnectionCut } from "../protocol/peer.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { LentServer, Ticket } from "../protocol/requests.ts";
import { can, type ViewInfo } from "../protocol/views.ts";
import type { Connection } from "./connection.ts";

interface OpenQuestion {
  question: Question;
  settle(answer: string | null): void;
}

/** A view as the host knows it. It outlasts its connections, so a cut loses no question and repeats no request. */
export class View implements CommandView {
  info: ViewInfo;
  cwd: string;
  on: string | undefined;
  connection: Connection | null = null;
  /** The number of its latest try to attach. */
  attempt = 0;
  lends: LentServer[] = [];
  /** The user was shown that the workspace is gone, and has not said no to this view's directory in its place. */
  offersOwnDirectory = false;
  onAsk: () => void = () => {};
  readonly #questions = new Map<string, OpenQuestion>();
  readonly #answers = new Map<number, Promise<unknown>>();
  #oldest = 0;

  constructor(info: ViewInfo, cwd: string) {
    this.info = info;
    this.cwd = cwd;
  }

  get interactive(): boolean {
    return can(this.info, "answer");
  }

  get questionIds(): string[] {
    return [...this.#questions.keys()];
  }

  /** The user may be typing an answer, which would be lost with the host. */
  get isWritingAnswer(): boolean {
    return [...this.#questions.values()].some(({ question }) => question.kind !== "choice");
  }

  /** Carries a request out the first time that it comes. After that it gets the same answer, or the same refusal. */
  once({ number, oldest }: Ticket, carryOut: () => unknown): Promise<unknown> {
    this.#oldest = Math.max(this.#oldest, oldest);
    for (const answered of this.#answers.keys()) if (answered < this.#oldest) this.#answers.delete(answered);
    if (number < this.#oldest) throw new Refusal("conflict", "That request came after its view had stopped waiting.");
    const answer = this.#answers.get(number) ?? (async () => carryOut())();
    this.#answers.set(number, answer);
    return answer;
  }

  ask(question: Question, signal?: AbortSignal): Promise<string | null> {
    if (!this.interactive || signal?.aborted) return Promise.resolve(null);
    return new Promise((resolve) => {
      const id = newId();
      const settle = (answer: string | null): void => {
        if (!this.#questions.delete(id)) return;
        this.connection?.notify("view/withdraw", { id });
        resolve(answer);
      };
      signal?.addEventListener("abort", () => settle(null));
      this.#questions.set(id, { question, settle });
      this.#put(id, { question, settle });
      this.onAsk();
    });
  }

  askAgain(): void {
    for (const [id, open] of this.#questions) this.#put(id, open);
  }

  dismissQuestions(): void {
    for (const { settle } of [...this.#questions.values()]) settle(null);
  }

  /** The view has closed, so nothing of it will be sent again. */
  forgetAnswers(): void {
    this.#oldest = Number.POSITIVE_INFINITY;
    this.#answers.clear();
  }

  #put(id: string, { question, settle }: OpenQuestion): void {
    this.connection?.request("view/ask", { id, question }).then(
      (answer) => settle(typeof answer === "string" ? answer : null),
      (error) => error instanceof ConnectionCut || settle(null),
    );
  }
}
