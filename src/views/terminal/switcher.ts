import type { Hosts } from "../../client/hosts.ts";
import type { TerminalStart } from "../../handover/terminal.ts";
import { isCommand } from "../../protocol/outcome.ts";
import type { TerminalInfo } from "../../protocol/terminal/frame.ts";
import type { TerminalKind } from "../../protocol/views.ts";
import type { Display } from "./display.ts";
import { resumeHint, soon } from "./leaving.ts";
import { ParkedScreen } from "./parked.ts";
import type { Stage } from "./stage.ts";

export interface SwitcherActions {
  send(text: string): void;
  leave(parting: string[]): void;
  report(error: unknown): void;
}

/** Moves the terminal among the CLI, the TUI and the parked line. The target is checked before anything changes. */
export class Switcher {
  kind: TerminalKind;
  flags: TerminalStart["flags"];
  readonly #stage: Stage;
  readonly #hosts: Hosts;
  readonly #display: Display;
  readonly #actions: SwitcherActions;

  constructor(stage: Stage, display: Display, { kind, flags, hosts }: TerminalStart, actions: SwitcherActions) {
    this.kind = kind;
    this.flags = flags;
    this.#stage = stage;
    this.#hosts = hosts;
    this.#display = display;
    this.#actions = actions;
  }

  async begin(): Promise<void> {
    this.#display.show(await this.#display.prepare(this.kind, this.flags));
  }

  async to(kind: TerminalKind): Promise<void> {
    const { link, feed, controls, terminal } = this.#stage;
    const wasWaiting = this.cancelHandover();
    if (kind === this.kind && controls.phase.kind !== "parked") {
      if (!wasWaiting) feed.say(`This is the ${kind.toUpperCase()} already.`);
      return;
    }
    const resumeKeys = terminal.keyboard.hold();
    try {
      const flags = kind === this.kind ? this.flags : { verbose: this.flags.verbose };
      const screen = await this.#display.prepare(kind, flags);
      const { phase } = controls;
      if (phase.kind === "ending") return;
      const typed = phase.kind === "parked" ? phase.line.typed.text : "";
      this.kind = kind;
      this.flags = flags;
      controls.phase = { kind: "here" };
      link.become(kind).catch(this.#actions.report);
      controls.composer.share();
      this.#display.show(screen);
      if (isCommand(typed)) this.#actions.send(typed);
      else if (typed !== "") controls.composer.insert(typed);
    } finally {
      resumeKeys();
    }
  }

  swap(): void {
    this.to(this.kind === "cli" ? "tui" : "cli").catch(this.#actions.report);
  }

  /** Lends the screen and the keyboard to a terminal of the host's. Resolves once that has them. */
  async lend(info: TerminalInfo): Promise<void> {
    const { LentScreen } = await import("./lent.ts");
    const { screen } = this.#display;
    const lent = new LentScreen(this.#stage, info, () => this.#display.show(screen));
    this.cancelHandover();
    if (this.#stage.controls.phase.kind === "here" && !screen?.takesEveryKey) this.#display.show(lent);
  }

  /** Returns at once: the terminal stays usable until the browser has the conversation. */
  toWeb(): void {
    const { controls } = this.#stage;
    if (controls.phase.kind === "handingOver") controls.phase.waiting.abort();
    else if (controls.phase.kind !== "here") return;
    const phase = { kind: "handingOver", waiting: new AbortController() } as const;
    controls.phase = phase;
    void this.#handToWeb(phase.waiting.signal).finally(() => {
      if (controls.phase === phase) controls.phase = { kind: "here" };
    });
  }

  /** Returns whether the terminal was waiting for the browser. */
  cancelHandover(): boolean {
    const { controls } = this.#stage;
    if (controls.phase.kind !== "handingOver") return false;
    controls.phase.waiting.abort();
    controls.phase = { kind: "here" };
    this.#stage.feed.say("No longer waiting for the browser.");
    return true;
  }

  async #handToWeb(signal: AbortSignal): Promise<void> {
    const { site, link, feed, controls } = this.#stage;
    const said: string[] = [];
    const say = (line: string): void => {
      said.push(line);
      if (controls.phase.kind === "parked") controls.phase.line.tell(line);
      if (/^\s*(https?:\/\/|ssh -)/.test(line))
        feed.add({ kind: "output", output: { kind: "copy", text: line.trim() } });
      else feed.add({ kind: "output", output: { kind: "text", text: line } });
    };
    try {
      const { handToWeb } = await import("../../handover/web/hand-over.ts");
      await soon(controls.composer.flush());
      const result = await handToWeb({ site, hosts: this.#hosts, link, say, signal });
      await soon(controls.composer.flush());
      if (signal.aborted && result === "attached") return;
      if (controls.phase.kind === "handingOver") controls.phase = { kind: "here" };
      // What the full screen said goes with it.
      const unseen = this.kind === "tui" && !this.flags.inline ? said : [];
      if (result === "released") this.#actions.leave(unseen);
      else this.#park(unseen);
    } catch (error) {
      if (!signal.aborted) this.#actions.report(error);
    }
  }

  #park(said: string[]): void {
    const { link, terminal, controls } = this.#stage;
    const { composer } = controls;
    const line = new ParkedScreen(terminal, said, {
      takeBack: () => void this.to(this.kind).catch(this.#actions.report),
      leave: () => this.#actions.leave([`The browser has the conversation. ${resumeHint(link)}`]),
    });
    // A half-typed command is not in the draft.
    if (composer.holdsCommand) line.typed.set(composer.text);
    composer.unshare();
    while (controls.dialogs.top) controls.dialogs.dismiss();
    controls.phase = { kind: "parked", line };
    this.#display.show(line);
    link.become(this.kind, true).catch(this.#actions.report);
  }
}
