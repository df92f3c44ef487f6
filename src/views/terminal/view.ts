import { inputHistory } from "../../client/input-history.ts";
import type { TerminalEnd, TerminalStart } from "../../handover/terminal.ts";
import type { Link, LinkUpdate } from "../../protocol/link.ts";
import type { MoveOrder } from "../../protocol/moves.ts";
import { type EditSubject, type Outcome, outputText, type Question, type ViewAction } from "../../protocol/outcome.ts";
import { isRefusal, messageOf } from "../../protocol/refusal.ts";
import { chosenEditor, editExternally } from "./device/external-editor.ts";
import type { Key } from "./device/keyboard.ts";
import type { Terminal } from "./device/terminal.ts";
import { Display } from "./display.ts";
import { Feed } from "./feed.ts";
import { Composer } from "./input/composer.ts";
import { Controls } from "./input/controls.ts";
import { isIdle, sendInOrder } from "./launch-prompts.ts";
import { farewell, keepDraftForRestart, resumeHint, soon, unsent } from "./leaving.ts";
import { CLOSINGS, newsReader } from "./news.ts";
import type { Overview } from "./overview/overview.ts";
import { Sender } from "./sender.ts";
import type { ScreenLoaders, Stage } from "./stage.ts";
import { Switcher } from "./switcher.ts";

type ViewEnd = TerminalEnd | { kind: "open"; start: Pick<TerminalStart, "link" | "kind" | "flags"> };

/** An answer is often followed by the next question, and keys typed ahead are meant for that. */
const NEXT_QUESTION_MS = 150;

/** One conversation on the terminal. Its link, composer and dialogs stay as they are while the screens change. */
export class TerminalView {
  readonly #start: TerminalStart;
  readonly #link: Link;
  readonly #terminal: Terminal;
  readonly #feed: Feed;
  readonly #composer: Composer;
  readonly #controls: Controls;
  readonly #sender: Sender;
  readonly #display: Display;
  readonly #switcher: Switcher;
  readonly #overview: Overview;
  #finish: (end: ViewEnd, parting?: string[]) => void = () => {};
  #exitAsked = false;

  constructor(start: TerminalStart, terminal: Terminal, screens: ScreenLoaders, overview: Overview) {
    const { link, site } = start;
    const redraw = (): void => this.#display?.redraw();
    const report = (error: unknown): void => this.#report(error);
    this.#start = start;
    this.#link = link;
    this.#terminal = terminal;
    this.#overview = overview;
    overview.onChange = redraw;
    this.#feed = new Feed(link, redraw);
    this.#composer = new Composer(link, inputHistory(site.places), redraw);
    this.#sender = new Sender({
      link,
      feed: this.#feed,
      keyboard: terminal.keyboard,
      act: (outcome) => this.#act(outcome),
      draftOf: (text) => this.#composer.draftOf(text),
      giveBack: (text) => this.#composer.giveBack(text),
      report,
    });
    this.#controls = new Controls(link, this.#composer, {
      send: (text, steer) => this.#send(text, steer),
      exit: () => this.#send("/exit"),
      cancelHandover: () => this.#switcher.cancelHandover(),
      editExternally: (text) => this.#stepAside(() => editExternally(text, site.env)),
      holdKeysFor: (work) => this.#sender.holdKeysFor(work),
      isLively: () => this.#display.screen?.lively === true,
      report,
      redraw,
    });
    const stage: Stage = { site, terminal, link, feed: this.#feed, controls: this.#controls, overview, redraw };
    this.#display = new Display(stage, screens);
    this.#switcher = new Switcher(stage, this.#display, start, {
      send: (text) => this.#send(text),
      leave: (parting) => this.#finish({ kind: "exit", code: 0 }, parting),
      report,
    });
  }

  /** Keys are held when it begins, and again when it ends, so that none falls between two conversations. */
  async run(resumeKeys: () => void): Promise<{ end: ViewEnd; heldKeys: () => void }> {
    const link = this.#link;
    const terminal = this.#terminal;
    const ended = new Promise<{ end: ViewEnd; parting: string[]; heldKeys: () => void }>((resolve) => {
      this.#finish = (end, parting = []) => {
        if (this.#isEnding) return;
        this.#switcher.cancelHandover();
        this.#controls.phase = { kind: "ending" };
        resolve({ end, parting, heldKeys: terminal.keyboard.hold() });
      };
    });
    terminal.keyboard.onKey = (key) => this.#handle(key);
    terminal.events = {
      resize: () => this.#display.redraw(),
      end: (code) => this.#finish({ kind: "exit", code }),
      suspend: () => void this.#stepAside(() => terminal.stopJob()),
    };
    const readNews = newsReader(link, this.#feed, () => this.#controls.mode.kind === "parked" || terminal.bell());
    const unsubscribe = link.subscribe((update) => {
      readNews(update);
      this.#follow(update);
    });
    link.handlers = { ask: (question, signal) => this.#ask(question, signal), wake: (kind) => this.#switcher.to(kind) };
    await this.#switcher.begin();
    link.presence.used();
    if (terminal.hasKeys) link.request("view/greet", {}).catch(() => {});
    void this.#sendLaunchPrompts();
    resumeKeys();

    const { end, parting, heldKeys } = await ended;
    unsubscribe();
    this.#display.hide();
    if (end.kind !== "open") await terminal.release();
    if (end.kind === "restart") await keepDraftForRestart(link, this.#composer, this.#sender, heldKeys);
    else await soon(this.#composer.flush());
    farewell(terminal, parting);
    return { end, heldKeys };
  }

  get #isEnding(): boolean {
    return this.#controls.phase.kind === "ending";
  }

  #handle(key: Key): void {
    this.#link.presence.used();
    const { kind } = this.#controls.mode;
    if (kind === "ending") this.#controls.handle(key);
    else if (this.#display.screen?.takesEveryKey) this.#display.screen.handle(key);
    else if (key.name === "ctrl+z") this.#terminal.events?.suspend();
    else if (key.name === "f2") this.#switcher.swap();
    else if (key.name === "ctrl+l") this.#display.show();
    else if (kind === "parked") this.#controls.handle(key);
    else if (!this.#display.screen?.handle(key)) {
      if (key.name === "f4" && kind !== "dialog") this.#perform({ type: "overview" });
      else this.#controls.handle(key);
    }
    this.#display.redraw();
  }

  #send(text: string, steer = false): void {
    if (text.trim() === "/exit") {
      // A host that is gone, or has not answered the first request, must not keep the user here.
      if (this.#exitAsked || this.#link.status.kind !== "live") {
        this.#finish({ kind: "exit", code: 0 });
        return;
      }
      this.#exitAsked = true;
    }
    void this.#sender.send({ text }, steer).then(() => {
      this.#exitAsked = false;
    });
  }

  async #sendLaunchPrompts(): Promise<void> {
    const link = this.#link;
    let code = 0;
    link.subscribe((update) => {
      if (update.type === "turn/ended" && update.ending.kind === "failed") code = update.ending.exitCode;
    });
    if (!(await sendInOrder(this.#start.prompts, link, this.#sender, () => this.#isEnding))) code = 2;
    if (this.#terminal.hasKeys || this.#isEnding) return;

    await link.until(() => isIdle(link) || link.state.approvals.length > 0);
    if (link.state.approvals.length > 0) {
      const cure = `${resumeHint(link)} With -y, nothing is asked.`;
      return this.#finish({ kind: "exit", code: 1 }, [
        `An approval waits, and there is no terminal to answer on. ${cure}`,
      ]);
    }
    await link.submit("/exit").catch(() => {});
    this.#finish({ kind: "exit", code });
  }

  /** Does for a key what a command would have the view do. It needs no answer from this conversation's host. */
  #perform(action: ViewAction): void {
    this.#sender.holdKeysFor(this.#act({ action }).catch((error) => this.#report(error)));
  }

  async #showOverview(): Promise<void> {
    const here = this.#link.state.id;
    const go = (conversation: string): void => this.#perform({ type: "open", conversation });
    if (this.#display.screen?.lively) return this.#overview.offer(this.#controls, here, go);
    const rows = await this.#overview.rows(here);
    this.#feed.add({ kind: "output", output: { kind: "table", rows } });
    if (rows.length > 2) this.#feed.say("/resume NAME goes there.");
  }

  async #act({ output = [], action }: Outcome): Promise<void> {
    const link = this.#link;
    const { kind, flags } = this.#switcher;
    if (action?.type === "leave") {
      const spoke = link.state.history.messages.some(({ role }) => role === "user");
      return this.#finish(
        { kind: "exit", code: 0 },
        output.length > 0 || !spoke ? output.map(outputText) : [resumeHint(link)],
      );
    }
    if (action?.type === "pick" && this.#display.screen?.lively) return this.#controls.pick(action.command);
    for (const part of output) this.#feed.add({ kind: "output", output: part });
    switch (action?.type) {
      case "switch":
        return action.target === "web" ? this.#switcher.toWeb() : this.#switcher.to(action.target);
      case "restart":
        return this.#finish({ kind: "restart", interface: kind, conversation: link.state.id });
      case "open": {
        const opened = await this.#start.openConversation(action.conversation);
        if (this.#isEnding) return opened.close();
        return this.#finish({ kind: "open", start: { link: opened, kind, flags } });
      }
      case "move":
        return void this.#move(action.order).catch((error) => this.#report(error));
      case "overview":
        return this.#showOverview();
      case "edit":
        return this.#edit(action.subject);
      case "terminal":
        return this.#switcher.lend(action.terminal);
      case "clear":
        this.#feed.clear();
        this.#display.screen?.clear();
        return this.#display.redraw();
    }
  }

  async #move(order: MoveOrder): Promise<void> {
    const { Mover } = await import("../../client/mover.ts");
    const onTerminal = this.#terminal.hasKeys ? (logIn: () => Promise<unknown>) => this.#stepAside(logIn) : undefined;
    await (await Mover.open(this.#start.hosts, this.#link.state.id, order, { onTerminal })).run();
  }

  /** Returns once the editor is open, so that the keys that follow the command reach it. */
  #edit(subject: EditSubject): void {
    const { env } = this.#start.site;
    const outside = (text: string): Promise<string | null> => this.#stepAside(() => editExternally(text, env));
    const nobody = async (): Promise<null> => null;
    this.#controls.edit(subject, !this.#terminal.hasKeys ? nobody : chosenEditor(env) ? outside : undefined).then(
      (changed) => changed || this.#feed.say("Nothing changed."),
      (error) => this.#report(error),
    );
  }

  async #ask(question: Question, signal: AbortSignal): Promise<string | null> {
    if (!this.#terminal.hasKeys) return null;
    if (question.kind === "choice" && question.changes)
      this.#feed.add({ kind: "output", output: { kind: "changes", changes: question.changes } });
    const answered = this.#controls.ask(question, signal);
    this.#sender.releaseKeys();
    const answer = await answered;
    if (answer !== null) this.#sender.holdKeysFor(new Promise(() => {}), NEXT_QUESTION_MS);
    return answer;
  }

  #follow(update: LinkUpdate): void {
    const { status, state, view } = this.#link;
    this.#display.redraw();
    if (update.type === "notice/added" && state.turn) this.#sender.releaseKeys();
    if (update.type !== "link/status" || status.kind !== "resting") return;
    const cause = status.closing && CLOSINGS[status.closing.reason];
    const isOwnDoing =
      status.closing?.by === view.id ||
      (status.closing?.reason === "released" && this.#controls.phase.kind === "handingOver");
    if (status.problem)
      this.#finish({ kind: "exit", code: 1 }, [status.problem, ...unsent(this.#link, this.#composer)]);
    // What this view asked for ends it by its own outcome.
    else if (cause && !isOwnDoing) {
      this.#finish({ kind: "exit", code: 0 }, [`${state.id} ${cause}.`]);
    }
  }

  /** Lends the terminal to another program, or to the shell. */
  async #stepAside<Result>(work: () => Promise<Result>): Promise<Result | null> {
    if (this.#isEnding) return null;
    const resumeKeys = this.#terminal.keyboard.hold();
    this.#display.hide();
    await this.#terminal.release();
    try {
      return await work();
    } catch (error) {
      this.#report(error);
      return null;
    } finally {
      if (!this.#isEnding) {
        this.#terminal.acquire();
        this.#display.show();
      }
      // The caller takes the result before the next key comes.
      setImmediate(resumeKeys);
    }
  }

  #report(error: unknown): void {
    const trace = this.#start.flags.verbose && error instanceof Error && !isRefusal(error) ? error.stack : undefined;
    this.#feed.say(trace ?? messageOf(error), "error");
  }
}
