import { runEdit } from "../../../protocol/editing.ts";
import { newId } from "../../../protocol/id.ts";
import type { Link } from "../../../protocol/link.ts";
import type { Completion, EditSubject, Outcome, Output, Question, ViewAction } from "../../../protocol/outcome.ts";
import { messageOf } from "../../../protocol/refusal.ts";
import type { Method, Params } from "../../../protocol/requests.ts";
import type { ConversationState } from "../../../protocol/state.ts";
import { asksForTerminal, type TerminalInfo } from "../../../protocol/terminal/frame.ts";
import type { Page } from "../app/page.ts";
import type { Router } from "../app/router.ts";
import type { Connection } from "../connection/connection.ts";
import type { Outbox } from "../connection/outbox.ts";
import { download } from "../parts/download.ts";
import { Observable } from "../parts/observable.ts";
import { type OpenEdit, OpenEdits } from "./open-edits.ts";
import { endOfLog, endOfScreen, type Place, untouchedBy } from "./place.ts";

const PICKS: Record<string, string> = { "/model": "Choose a model", "/resume": "Choose a conversation" };

/** What a command printed. It shows in this view only. */
export interface Printed extends Place {
  id: string;
  command: string;
  output: Output[];
}

/** A list that the page itself offers. `search` finds items beyond the first ones. */
export interface PickList {
  kind: "pick";
  text: string;
  items: Completion[];
  /** The value that holds now. */
  current?: string;
  search?(word: string): Promise<Completion[]>;
}

/** The page's editor for longer text. `problem` is why the last try was not saved. */
export interface EditBox {
  kind: "edit";
  text: string;
  initial: string;
  problem: string | null;
  onInput(text: string): void;
}

export type Asked = Question | PickList | EditBox;

export interface OpenQuestion {
  id: string;
  question: Asked;
  /** The host no longer waits. The field stays, or the rest of what is being typed would land in the composer. */
  withdrawn?: boolean;
  answer(value: string | null): void;
}

/** What passes between the user and the host and is no part of the conversation: outputs, questions and failures. */
export class Dialogue extends Observable {
  readonly connection: Connection;
  printed: Printed[] = [];
  /** The last one shows. */
  questions: OpenQuestion[] = [];
  problem: string | null = null;
  /** What `/clear` took off the screen. */
  cleared: Place | null = null;
  /** The terminal that has the keyboard. It has that from the moment when it is asked for. */
  terminal: TerminalInfo | "opening" | null = null;
  /** How many inputs have been sent from this view. */
  submitted = 0;
  readonly outbox: Outbox;
  /** Puts text that has nowhere else to go in the composer. */
  giveBack: (text: string) => void = () => {};
  /** Resolves once the host's opening questions are over, with whether the user answered them all. */
  readonly greeted: Promise<boolean>;
  readonly #router: Router;
  readonly #edits: OpenEdits;

  constructor(connection: Connection, { router, outbox }: Page) {
    super();
    this.connection = connection;
    this.outbox = outbox;
    this.#router = router;
    this.#edits = new OpenEdits(connection.id);
    this.greeted = connection.until(() => connection.link !== null).then(() => this.#begin());
  }

  /** The user has sent something. */
  noteInput(): void {
    this.submitted++;
    // The user has gone on without choosing.
    for (const open of this.questions) if (open.question.kind === "pick" || open.withdrawn) open.answer(null);
    this.report(null);
  }

  /** Runs a command, and shows what comes of it. `false` means that it was not taken. */
  async submit(command: string): Promise<boolean> {
    this.noteInput();
    const opens = asksForTerminal(command);
    if (opens) this.showTerminal("opening");
    const taken = await this.attempt(async (link) => this.#show(command, await link.submit(command)));
    if (opens && this.terminal === "opening") this.showTerminal(null);
    return taken;
  }

  /** For a control: choosing it again while its command is on the way adds nothing. */
  async submitOnce(command: string): Promise<void> {
    const pending = this.connection.link?.pending ?? [];
    if (!pending.some(({ method, params }) => method === "input/submit" && params.text === command))
      await this.submit(command);
  }

  edit(subject: EditSubject): Promise<boolean> {
    return this.#edit({ subject, text: subject.text });
  }

  request<M extends Method>(method: M, params: Params<M>): Promise<boolean> {
    return this.attempt((link) => link.request(method, params));
  }

  /** Runs something that the user asked for, and shows why if it fails. */
  async attempt(work: (link: Link) => Promise<unknown>): Promise<boolean> {
    this.report(null);
    try {
      await work(await this.connection.linked());
      return true;
    } catch (error) {
      this.report(messageOf(error));
      return false;
    }
  }

  report(problem: string | null): void {
    this.problem = problem;
    this.changed();
  }

  ask(question: Asked, signal?: AbortSignal): Promise<string | null> {
    // Lists do not pile up, or a double click would leave a second one behind the first.
    if (question.kind === "pick")
      for (const open of this.questions) if (open.question.kind === "pick") open.answer(null);
    return new Promise((resolve) => {
      const id = newId();
      const answer = (value: string | null): void => {
        this.questions = this.questions.filter((open) => open.id !== id);
        this.changed();
        resolve(value);
      };
      signal?.addEventListener("abort", () => {
        if (question.kind !== "text") return answer(null);
        this.questions = this.questions.map((open) => (open.id === id ? { ...open, withdrawn: true } : open));
        this.changed();
        resolve(null);
      });
      this.questions = [...this.questions, { id, question, answer }];
      this.changed();
    });
  }

  /** Offers the completions of a command, and runs it with the one that is chosen. */
  pick(command: string): Promise<boolean> {
    return this.attempt(async (link) => {
      const search = async (word: string): Promise<Completion[]> =>
        (await link.request("input/complete", { text: `${command} ${word}` })).items;
      const chosen = await this.ask({ kind: "pick", text: PICKS[command] ?? command, items: await search(""), search });
      if (chosen !== null) await this.submit(`${command} ${chosen}`);
    });
  }

  open(conversation: string): void {
    this.#router.go(conversation, this.connection.link?.machine?.name);
  }

  linkTo(conversation: string): ReturnType<Router["linkTo"]> {
    return this.#router.linkTo(conversation, this.connection.link?.machine?.name);
  }

  showTerminal(terminal: Dialogue["terminal"]): void {
    this.terminal = terminal;
    this.changed();
  }

  unclear(): void {
    this.cleared = null;
    this.changed();
  }

  async #begin(): Promise<boolean> {
    const { link } = this.connection;
    if (!link) return false;
    let answeredAll = true;
    link.handlers.ask = async (question, signal) => {
      const answer = await this.ask(question, signal);
      answeredAll &&= answer !== null;
      return answer;
    };
    this.#follow(link);
    for (const edit of this.#edits.all) void this.#edit(edit);
    return link.request("view/greet", {}).then(
      () => answeredAll,
      () => false,
    );
  }

  /** Keeps what only this view shows true to the conversation, whichever view changes that. */
  #follow(link: Link): void {
    let before = link.state;
    link.subscribe(() => {
      const { state } = link;
      const { printed, cleared, problem } = this;
      if (printed.length > 0) {
        const { after } = endOfScreen(state);
        if (printed.some((one) => one.after > after))
          this.printed = printed.map((one) => ({ ...one, after: Math.min(one.after, after) }));
      }
      if (cleared && state.history.revision !== before.history.revision)
        this.cleared = { ...cleared, after: Math.min(cleared.after, untouchedBy(before.history, state.history)) };
      // The conversation has gone on from what the error was about.
      if (state.turn && !before.turn) this.problem = null;
      before = state;
      if (printed !== this.printed || cleared !== this.cleared || problem !== this.problem) this.changed();
    });
  }

  async #edit(edit: OpenEdit): Promise<boolean> {
    const onInput = (text: string): void => this.#edits.change(edit, text);
    const done = await this.attempt((link) =>
      runEdit(link, edit.subject, {
        edit: (text, refused, problem) =>
          this.ask({ kind: "edit", text, initial: problem ? refused : edit.text, problem, onInput }),
        giveBack: (text) => this.giveBack(text),
      }),
    );
    // If the page left while the save was on its way, the editor opens again at its return.
    if (!this.connection.isClosed) this.#edits.end(edit);
    return done;
  }

  #show(command: string, { output = [], action }: Outcome): void {
    const { state } = this.connection;
    if (state && output.length > 0 && action?.type !== "pick") {
      this.printed = [...this.printed, { id: newId(), command: command.trim(), output, ...endOfScreen(state) }];
    }
    // A command that ends after the user has moved on must not move the page.
    if (state && action && this.connection.standing.kind !== "closed") this.#act(action, state);
    this.changed();
  }

  #act(action: ViewAction, state: ConversationState): void {
    switch (action.type) {
      case "open":
        this.open(action.conversation);
        break;
      case "leave":
        this.#router.go(null);
        break;
      case "move":
        void this.attempt(() => this.connection.server.move(state.id, action.order));
        break;
      case "clear":
        this.cleared = endOfLog(state);
        this.printed = [];
        break;
      case "pick":
        void this.pick(action.command);
        break;
      case "edit":
        void this.edit(action.subject);
        break;
      case "terminal":
        // The user may have gone back meanwhile.
        if (this.terminal === "opening") this.showTerminal(action.terminal);
        break;
      case "download":
        download(action.name, new Blob([action.text], { type: action.mediaType }));
        break;
      case "restart":
        void this.attempt((link) => link.startNextHost().then(() => location.reload()));
        break;
      case "switch":
        // Only a terminal is told to switch. For a browser, the host wakes the terminal itself.
        break;
    }
  }
}
