import type { Link } from "../../../protocol/link.ts";
import { APPROVAL_MODES, type ApprovalMode, MODE_TEXTS } from "../../../protocol/permissions.ts";

/** During a turn a mode takes effect only once the key has rested, so that no call runs in one that was passed through. */
const REST_MS = 700;

export interface ModeKeyParts {
  link: Link;
  hint(text: string): void;
  holdKeysFor(work: Promise<unknown>): void;
  report(error: unknown): void;
}

/** Cycles through the approval modes. */
export class ModeKey {
  readonly #parts: ModeKeyParts;
  /** The mode that the key last led to, unless the conversation has taken it. A refused one is stepped over. */
  #aim: { mode: ApprovalMode; from: ApprovalMode } | null = null;
  #timer: NodeJS.Timeout | undefined;

  constructor(parts: ModeKeyParts) {
    this.#parts = parts;
  }

  press(): void {
    const { link, hint, holdKeysFor } = this.#parts;
    const from = link.state.permissions.mode;
    const last = this.#aim?.from === from ? this.#aim.mode : from;
    const mode = APPROVAL_MODES[(APPROVAL_MODES.indexOf(last) + 1) % APPROVAL_MODES.length] ?? from;
    this.#aim = { mode, from };
    clearTimeout(this.#timer);
    if (!link.state.turn) holdKeysFor(this.#choose(mode));
    else {
      hint(`Approvals: ${MODE_TEXTS[mode].label}`);
      this.#timer = setTimeout(() => void this.#choose(mode), REST_MS).unref();
    }
  }

  async #choose(mode: ApprovalMode): Promise<void> {
    try {
      await this.#parts.link.submit(`/approvals ${mode}`);
      if (this.#aim?.mode === mode) this.#aim = null;
    } catch (error) {
      this.#parts.report(error);
    }
  }
}
