import type { Question } from "./outcome.ts";

type Ask = (question: Question, signal: AbortSignal) => Promise<string | null> | undefined;

/** The host's questions to one view. A question stays open across a cut, after which the host asks it again. */
export class AskedQuestions {
  readonly #open = new Map<string, { withdrawn: AbortController; answer: ReturnType<Ask> }>();

  get ids(): string[] {
    return [...this.#open.keys()];
  }

  /** A question that comes again gets the answer of its first showing. */
  answer(id: string, question: Question, ask: Ask): ReturnType<Ask> {
    const known = this.#open.get(id);
    if (known) return known.answer;
    const withdrawn = new AbortController();
    const answer = ask(question, withdrawn.signal);
    this.#open.set(id, { withdrawn, answer });
    return answer;
  }

  withdraw(ids: string[]): void {
    for (const id of ids) {
      this.#open.get(id)?.withdrawn.abort();
      this.#open.delete(id);
    }
  }
}
