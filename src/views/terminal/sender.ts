import type { LaunchPrompt } from "../../handover/terminal.ts";
import type { Link } from "../../protocol/link.ts";
import { isCommand, type Outcome } from "../../protocol/outcome.ts";
import { asksForTerminal } from "../../protocol/terminal/frame.ts";
import type { Keyboard } from "./device/keyboard.ts";
import type { Feed } from "./feed.ts";

export interface SenderParts {
  link: Link;
  feed: Feed;
  keyboard: Keyboard;
  act(outcome: Outcome): Promise<void>;
  draftOf(text: string): string | undefined;
  giveBack(text: string): void;
  report(error: unknown): void;
}

const LONGEST_HOLD_MS = 2000;
const LONGEST_HOLD_FOR_TERMINAL_MS = 15_000;
/** A move between the CLI and the TUI leaves no line, so both go on as they were. */
const SWAP = /^\s*\/restart\s+(cli|tui)\s*$/i;

/** Sends what the user entered. Keys that follow a command wait for it, so that they reach what it opens. */
export class Sender {
  readonly #parts: SenderParts;
  readonly #pending = new Set<Promise<unknown>>();
  #uploads: Promise<unknown> = Promise.resolve();
  readonly #holds = new Set<() => void>();

  constructor(parts: SenderParts) {
    this.#parts = parts;
  }

  /** Resolves with whether the host took it. */
  send({ text, piped }: LaunchPrompt, steer = false): Promise<boolean> {
    const { link, feed, keyboard, act, draftOf, giveBack, report } = this.#parts;
    const isPrompt = piped !== undefined || !isCommand(text);
    // A skill's /NAME comes back from the queue or the log, as a prompt does.
    const isBuiltIn = !isPrompt && link.isBuiltInCommand(text);
    if (isBuiltIn && !SWAP.test(text)) feed.add({ kind: "command", text });
    const options = { piped, steer, draft: draftOf(text) };
    const answered = link.machine ? this.#submitFar(text, options) : link.submit(text, options);
    const done = answered
      .then((outcome) => act(outcome).finally(keyboard.hold()))
      .then(
        () => true,
        (error) => {
          if (!isPrompt && !isBuiltIn) feed.add({ kind: "command", text });
          report(error);
          // A failed command is on the screen, and one Up away. In the composer it would spoil the next one.
          if (isPrompt) giveBack([text, piped].filter(Boolean).join("\n\n"));
          return false;
        },
      );
    const forget = (): boolean => this.#pending.delete(answered);
    this.#pending.add(answered);
    answered.then(forget, forget);
    if (!isPrompt && asksForTerminal(text)) this.#holdFirmly(done);
    else if (!isPrompt) this.holdKeysFor(done);
    return done;
  }

  /** A prompt waits for its uploads, and what is entered after it keeps its place. */
  #submitFar(text: string, options: Parameters<Link["submit"]>[1]): Promise<Outcome> {
    const { link, feed } = this.#parts;
    const uploaded = this.#uploads.then(async () =>
      (await import("../../client/dropped-files.ts")).uploadDropped(link, text, (news) => feed.say(news)),
    );
    const answered = uploaded.then((files) => link.submit(text, { ...options, files }));
    this.#uploads = uploaded.catch(() => {});
    return answered;
  }

  /** Resolves once the host has answered all that was sent. */
  async settled(): Promise<void> {
    while (this.#pending.size > 0) await Promise.allSettled(this.#pending);
  }

  holdKeysFor(work: Promise<unknown>, most = LONGEST_HOLD_MS): void {
    const release = this.#parts.keyboard.hold();
    const end = (): void => {
      clearTimeout(timer);
      this.#holds.delete(end);
      release();
    };
    const timer = setTimeout(end, most);
    this.#holds.add(end);
    work.then(end, end);
  }

  /** The command asks something, or has said that it waits: the user must be able to type. */
  releaseKeys(): void {
    for (const end of [...this.#holds]) end();
  }

  /** Only a host that seems to be frozen ends this hold early. */
  #holdFirmly(work: Promise<boolean>): void {
    const release = this.#parts.keyboard.hold();
    const timer = setTimeout(release, LONGEST_HOLD_FOR_TERMINAL_MS);
    void work.then(release).then(() => clearTimeout(timer));
  }
}
