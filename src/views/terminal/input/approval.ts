import type { Link } from "../../../protocol/link.ts";
import { grantSubject } from "../../../protocol/permissions.ts";
import type { ApprovalAnswer } from "../../../protocol/requests.ts";
import type { Approval } from "../../../protocol/state.ts";
import { exact } from "../../../protocol/visible.ts";
import type { Key } from "../device/keyboard.ts";
import { previewLines } from "../draw/tool.ts";
import { clip, hang, type Line, span } from "../text/line.ts";
import type { Composer } from "./composer.ts";
import { keyHints, type Reading } from "./dialog.ts";
import type { TextAsk } from "./questions.ts";

/** The keys that grant the most also begin many words, so they wait this long for a second letter. */
const ALWAYS_DELAY_MS = 400;
const STRAY_ENTER_MS = 1500;

export interface ApprovalParts {
  link: Link;
  composer: Composer;
  askText(ask: TextAsk): Promise<string | null>;
  report(error: unknown): void;
}

/** Answers an approval with one key, but never with a key that was meant for the draft. */
export class ApprovalKeys {
  readonly #parts: ApprovalParts;
  #answeredAt = 0;
  /** Some type "yes" or "no" in full, then Enter. `text` is what that leaves in the composer. */
  #word: { text: string; answers?: { approval: Approval; kind: "yes" | "no" } } | null = null;
  #always: { timer: NodeJS.Timeout; approval: Approval; text: string; answer: ApprovalAnswer } | null = null;

  constructor(parts: ApprovalParts) {
    this.#parts = parts;
  }

  get waiting(): Approval | null {
    return unanswered(this.#parts.link)[0] ?? null;
  }

  get #isArmed(): boolean {
    const { composer } = this.#parts;
    return !composer.isTyping && !composer.holdsCommand;
  }

  reading({ id, call, summary, preview, question, subagent }: Approval): Reading {
    const title = [
      ...(subagent ? [span(`Subagent ${subagent}: `, "accent")] : []),
      span(exact(question ?? `Allow ${call.tool}${preview.kind === "command" ? "" : ` ${summary}`}?`), "bold"),
    ];
    return {
      subject: id,
      lines: (layout) => [
        ...hang([span("? ", "warning", "bold")], title, layout.width),
        ...previewLines(preview, layout),
      ],
    };
  }

  options({ grant, ofSandbox, offersSandbox }: Approval, width: number): Line[] {
    if (!this.#isArmed) {
      const until = this.#parts.composer.holdsCommand ? "Send or erase the command" : "Pause";
      return [clip([span(`Keys go to your draft. ${until} to answer with y or n.`, "warning")], width)];
    }
    const hints: [string, string][] = [
      ["y", "yes"],
      ["n", "no"],
      ["r", "no, with a reason"],
    ];
    if (!ofSandbox) hints.push(["e", "edit"]);
    if (grant) hints.push(["a", `always allow ${exact(grantSubject(grant))}`], ["p", "always in this project"]);
    if (offersSandbox) hints.push(["s", "use the sandbox from now on: no asking, and only the workspace can change"]);
    const others = unanswered(this.#parts.link).length - 1;
    return [...(others > 0 ? [[span(`${others} more after this`, "dim")]] : []), ...keyHints(hints, width)];
  }

  /** Returns whether the key was taken. */
  handle(key: Key): boolean {
    if (this.#always) return this.#settleAlways(key.name === "enter");
    const sinceAnswer = Date.now() - this.#answeredAt;
    this.#answeredAt = 0;
    if (key.name === "enter") return this.#settleWord() || sinceAnswer < STRAY_ENTER_MS;
    // The "e" of "yes" must not edit the next call.
    if (key.text === "e" && this.#word?.text === "es" && sinceAnswer < ALWAYS_DELAY_MS) return false;

    const approval = this.waiting;
    if (!approval || !this.#isArmed || key.name !== "text" || key.early) return false;
    const letter = key.text.toLowerCase();
    const lasting = lastingAnswer(letter, approval);
    if (letter === "yes" || letter === "no") {
      this.#word = { text: letter, answers: { approval, kind: letter } };
      return false;
    }
    if (letter === "y" || letter === "n") {
      const kind = letter === "y" ? "yes" : "no";
      this.#answer(approval, { kind });
      this.#word = { text: kind.slice(1) };
    } else if (letter === "r" || (letter === "e" && !approval.ofSandbox))
      void this.#answerWithText(approval, letter === "e");
    else if (lasting) {
      this.#always = {
        approval,
        answer: lasting,
        text: key.text,
        timer: setTimeout(() => this.#settleAlways(true), ALWAYS_DELAY_MS),
      };
    } else return false;
    return true;
  }

  #settleWord(): boolean {
    const { composer } = this.#parts;
    const word = this.#word;
    this.#word = null;
    if (word?.text !== composer.text.toLowerCase() || !composer.isTyping) return false;
    const { answers } = word;
    if (answers && answers.approval.id !== this.waiting?.id) return false;
    composer.set("");
    if (answers) this.#answer(answers.approval, { kind: answers.kind });
    return true;
  }

  #settleAlways(meant: boolean): boolean {
    if (!this.#always) return false;
    const { timer, approval, text, answer } = this.#always;
    clearTimeout(timer);
    this.#always = null;
    if (meant) this.#answer(approval, answer);
    else this.#parts.composer.insert(text);
    return meant;
  }

  /** The field outlasts its approval. If it closed, the rest of the text would be sent, or answer the next approval. */
  async #answerWithText(approval: Approval, edits: boolean): Promise<void> {
    const { link, askText, composer, report } = this.#parts;
    const isGone = (): boolean => !link.state.approvals.some(({ id }) => id === approval.id);
    const ask: TextAsk = {
      reading: this.reading(approval),
      label: edits ? "runs it as edited" : "declines with this reason",
      initial: edits ? approval.editable : undefined,
      takesSentence: true,
      lapsed: () => (isGone() ? "This call no longer waits: it was answered elsewhere, or its turn ended." : null),
    };
    let text = await askText(ask);
    while (text !== null && !isGone()) {
      try {
        await this.#send(approval, edits ? { kind: "edit", text } : { kind: "no", reason: text.trim() || undefined });
        return;
      } catch (error) {
        report(error);
        if (!isGone()) text = await askText({ ...ask, initial: text });
      }
    }
    if (text === null || text.trim() === "" || text === approval.editable) return;
    composer.giveBack(text);
    this.#answeredAt = Date.now();
  }

  #answer(approval: Approval, answer: ApprovalAnswer): void {
    this.#send(approval, answer).catch(this.#parts.report);
  }

  #send({ id }: Approval, answer: ApprovalAnswer): Promise<unknown> {
    this.#answeredAt = Date.now();
    return this.#parts.link.request("approval/answer", { id, answer });
  }
}

function lastingAnswer(letter: string, { grant, offersSandbox }: Approval): ApprovalAnswer | null {
  if (letter === "s") return offersSandbox ? { kind: "sandbox" } : null;
  return grant && (letter === "a" || letter === "p") ? { kind: "always", forProject: letter === "p" } : null;
}

/** The approvals to which this view has no answer under way. */
function unanswered({ state, pending }: Link): Approval[] {
  return state.approvals.filter(
    ({ id }) => !pending.some(({ method, params }) => method === "approval/answer" && params.id === id),
  );
}
