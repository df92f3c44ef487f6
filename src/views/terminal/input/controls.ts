import { DOUBLE_PRESS_MS } from "../../../protocol/draft.ts";
import { queuedSubject, runEdit } from "../../../protocol/editing.ts";
import type { Link } from "../../../protocol/link.ts";
import { AttachmentPreview, hostsPreview, mentionAtEnd } from "../../../protocol/named-files.ts";
import type { EditSubject, Question } from "../../../protocol/outcome.ts";
import { seenOfQueued } from "../../../protocol/seen.ts";
import { awaitsPlanAnswer } from "../../../protocol/state.ts";
import type { Key } from "../device/keyboard.ts";
import { clip, span } from "../text/line.ts";
import { ApprovalKeys } from "./approval.ts";
import type { Composer } from "./composer.ts";
import { Dialogs, keyHints, type Panel } from "./dialog.ts";
import { pasteLabel } from "./folds.ts";
import { Menu } from "./menu.ts";
import { type InputMode, inputMode, type Phase } from "./mode.ts";
import { ModeKey } from "./mode-key.ts";
import { namedFileLines, namedFilesDialog } from "./named-files.ts";
import { picker } from "./picker.ts";
import { choiceDialog, questionReading, type TextAsk, textDialog } from "./questions.ts";
import { type QueueChoice, queueDialog } from "./queue.ts";
import { chooseSubagent } from "./subagents.ts";

/** What keys can set going. */
export interface Actions {
  send(text: string, steer?: boolean): void;
  exit(): void;
  /** Ends the wait for the browser. */
  cancelHandover(): void;
  /** Resolves with `null` when the editor failed. */
  editExternally(text: string): Promise<string | null>;
  /** Later keys wait for the work, though not for long. */
  holdKeysFor(work: Promise<unknown>): void;
  isLively(): boolean;
  report(error: unknown): void;
  redraw(): void;
}

const PLAN_HINTS: [string, string][] = [
  ["Enter", "accept or edit the plan"],
  ["Type", "to send it back"],
];
const HINT_MS = 2500;
const EXIT_HINT = "Ctrl+C again exits. Your draft is kept; Ctrl+U erases a line.";

/** Gives each key to whoever the input mode names, and says what to show where the user types. */
export class Controls {
  readonly dialogs: Dialogs;
  readonly composer: Composer;
  phase: Phase = { kind: "here" };
  readonly #link: Link;
  readonly #actions: Actions;
  readonly #menu: Menu;
  readonly #approval: ApprovalKeys;
  readonly #preview: AttachmentPreview;
  readonly #modeKey: ModeKey;
  #hint: { text: string; timer: NodeJS.Timeout } | null = null;
  #lastKey = "";
  /** No key but Enter has come since a choice was answered. */
  #hasJustAnswered = false;

  constructor(link: Link, composer: Composer, actions: Actions) {
    this.#link = link;
    this.#actions = actions;
    this.composer = composer;
    this.dialogs = new Dialogs(() => {
      // Whoever waits for a dialog's answer acts on it before the next key.
      actions.holdKeysFor(new Promise(setImmediate));
      actions.redraw();
    });
    this.#menu = new Menu(link, composer);
    this.#modeKey = new ModeKey({ ...actions, link, hint: (text) => this.hint(text) });
    this.#preview = new AttachmentPreview(hostsPreview(link), actions.redraw);
    this.#approval = new ApprovalKeys({
      link,
      composer,
      askText: (ask) => this.#askText(ask),
      report: actions.report,
    });
  }

  get mode(): InputMode {
    return inputMode(this.phase, this.dialogs.top, this.#approval.waiting);
  }

  panel(width: number, rows: number, placeholder = ""): Panel {
    const panel = this.#panelOfMode(width, rows, placeholder);
    return this.#hint ? { ...panel, options: [...panel.options, clip([span(this.#hint.text, "dim")], width)] } : panel;
  }

  /** A line that goes with the next key, or soon. */
  hint(text: string | null): void {
    clearTimeout(this.#hint?.timer);
    this.#hint = text === null ? null : { text, timer: setTimeout(() => this.hint(null), HINT_MS).unref() };
    this.#actions.redraw();
  }

  async ask(question: Question, signal: AbortSignal): Promise<string | null> {
    if (question.kind !== "choice")
      return this.#askText({ ...question, reading: questionReading(question.text) }, signal);
    const bypass = { composer: this.composer, send: (text: string) => this.#send(text) };
    const answer = await this.dialogs.open<string>((close) => choiceDialog(question, bypass, close), signal);
    if (answer === null) return null;
    this.#hasJustAnswered = true;
    // The typed answer was in the draft. It must be out of it before the answer can end the host.
    const flushed = this.composer.flush();
    this.#actions.holdKeysFor(flushed.then(() => new Promise(setImmediate)));
    await flushed;
    return answer;
  }

  /** `editFirst` is another editor for the first try. A text that comes back is shown here, beneath the reason. */
  async edit(subject: EditSubject, editFirst?: (text: string) => Promise<string | null>): Promise<boolean> {
    return runEdit(this.#link, subject, {
      edit: (title, initial, problem) => {
        if (editFirst && problem === null) return editFirst(initial);
        const reading = questionReading(problem === null ? title : `${problem}\n${title}`);
        return this.#askText({ reading, label: "saves", initial });
      },
      giveBack: (text) => this.composer.giveBack(text),
    });
  }

  /** Runs a command for a click. */
  run(command: string): void {
    this.#actions.send(command);
  }

  open(conversation: string | null | undefined): void {
    if (conversation) this.run(`/resume ${conversation}`);
  }

  /** Offers a command's completions, and runs it with the one that is picked. */
  async pick(command: string): Promise<void> {
    const { items } = await this.#link.request("input/complete", { text: `${command} ` });
    const entries = items.map((item) => ({ label: item.value, ...item }));
    void this.dialogs
      .open<string>((close) => picker(command, entries, close, (text) => this.composer.insert(text)))
      .then((value) => value !== null && this.#actions.send(`${command} ${value}`));
  }

  handle(key: Key): void {
    const { mode } = this;
    const { name } = key;
    if (mode.kind === "parked") {
      mode.line.handle(key);
      return;
    }
    const wantsEditor = name === "ctrl+g" || (name === "ctrl+e" && this.#lastKey === "ctrl+x");
    const mayExit = this.#hint?.text === EXIT_HINT;
    this.#lastKey = name;
    if (name !== "enter") this.#hasJustAnswered = false;
    this.hint(null);
    // The rest of a typed "yes" comes after its first key has answered, and so with no approval waiting.
    if ((mode.kind === "approval" || mode.kind === "composing") && this.#approval.handle(key)) return;
    if (name === "escape" || name === "ctrl+c") this.#cancel(name === "ctrl+c", mayExit);
    else if (wantsEditor) void this.#editExternally();
    else if (name === "ctrl+d" && !this.panel(80, 1).field?.editor.text) {
      this.dialogs.dismiss();
      this.#actions.exit();
    } else if (mode.kind === "dialog") {
      // A dialog that closes at a key which is not its own passes the key on.
      if (!mode.dialog.handle(key) && this.mode.kind !== "dialog") this.#compose(key);
    } else if (!this.#menu.handle(key)) this.#compose(key);
  }

  #panelOfMode(width: number, rows: number, placeholder: string): Panel {
    const { mode } = this;
    if (mode.kind === "dialog") return mode.dialog.panel(width, rows);
    const menu = this.#menu.lines(width, rows);
    const { editor } = this.composer;
    this.#preview.follow(editor.text);
    if (mode.kind !== "approval") {
      const options = menu.length > 0 ? menu : namedFileLines(this.#preview, width, rows);
      const plan = awaitsPlanAnswer(this.#link.state) && editor.text === "" ? keyHints(PLAN_HINTS, width) : [];
      return { options: [...options, ...plan], field: { editor, placeholder } };
    }
    const { approval } = mode;
    return {
      reading: this.#approval.reading(approval),
      options: [...this.#approval.options(approval, width), ...menu.slice(0, 3)],
      field: editor.text === "" ? null : { editor },
    };
  }

  #compose(key: Key): void {
    const { composer } = this;
    const { queue } = this.#link.state;
    const isEmpty = composer.text.trim() === "";
    if (key.name === "tab" && composer.editor.unfold()) return;
    if (this.#hasJustAnswered && Date.now() - composer.arrivedAt < DOUBLE_PRESS_MS) return;
    if (key.name === "tab") this.#actions.holdKeysFor(this.#menu.complete().then(() => this.#suggest()));
    else if (key.name === "ctrl+t" && this.#preview.files.length > 0)
      void this.dialogs.open<never>((close) => namedFilesDialog(this.#preview, this.#actions.report, close));
    else if (key.name === "shift+tab") this.#modeKey.press();
    else if (key.name === "alt+down") void chooseSubagent(this.#link.state, this.dialogs).then((id) => this.open(id));
    else if (key.name === "alt+up") this.open(this.#link.state.parent);
    else if (key.name === "ctrl+r") void this.#searchEarlier();
    else if (key.name === "up" && isEmpty && queue.prompts.length > 0) void this.#editQueue();
    else if (key.name === "enter" || key.name === "ctrl+s") {
      this.#menu.close();
      if (!isEmpty) this.#send(composer.take(), key.name === "ctrl+s");
      else if (queue.held && this.mode.kind === "composing")
        this.#link.request("queue/resume", { prompts: queue.prompts.map(seenOfQueued) }).catch(this.#actions.report);
      else if (key.name === "enter" && awaitsPlanAnswer(this.#link.state)) this.#actions.send("/plan");
    } else if (composer.handle(key)) {
      if (!this.#suggests()) this.#menu.close();
      if (key.name === "paste" && pasteLabel(key.text)) this.hint("The paste is sent whole. Tab unfolds it.");
      this.#suggest();
    }
  }

  /** Completions show unasked for a command, and after an `@`. */
  #suggests(): boolean {
    const { holdsCommand, isRecalling, editor } = this.composer;
    const wanted = holdsCommand || mentionAtEnd(editor.text.slice(0, editor.cursor)) !== undefined;
    return wanted && !isRecalling && this.#actions.isLively();
  }

  #suggest(): void {
    if (this.#suggests()) void this.#menu.refresh().then(this.#actions.redraw);
    this.#actions.redraw();
  }

  #send(text: string, steer = false): void {
    this.composer.remember(text);
    this.#actions.send(text, steer);
  }

  #cancel(isCtrlC: boolean, mayExit: boolean): void {
    const hadMenu = this.#menu.isOpen;
    this.#menu.close();
    if (this.mode.kind === "dialog") this.dialogs.dismiss();
    else if (hadMenu && !isCtrlC) return;
    else if (this.phase.kind === "handingOver") this.#actions.cancelHandover();
    else if (this.#mayInterrupt()) this.#link.interrupt().catch(this.#actions.report);
    else if (isCtrlC && this.composer.holdsCommand) this.composer.set("");
    else if (isCtrlC && mayExit) this.#actions.exit();
    else if (isCtrlC) this.hint(EXIT_HINT);
  }

  /** With a stop under way already, Ctrl+C must still lead out of a host that does not answer. */
  #mayInterrupt(): boolean {
    const { state, status, pending } = this.#link;
    return state.turn !== null && status.kind === "live" && !pending.some(({ method }) => method === "turn/interrupt");
  }

  #askText(ask: TextAsk, signal?: AbortSignal): Promise<string | null> {
    const bypass = { composer: this.composer, send: (text: string) => this.#send(text) };
    return this.dialogs.open((close) => textDialog(ask, bypass, close), signal);
  }

  async #editExternally(): Promise<void> {
    const { editor, secret } = this.panel(80, 1).field ?? { editor: this.composer.editor };
    const edited = secret ? null : await this.#actions.editExternally(editor.text);
    if (edited === null) return;
    if (editor === this.composer.editor) this.composer.set(edited);
    else editor.set(edited);
  }

  async #searchEarlier(): Promise<void> {
    const entries = this.composer.earlier().map((value) => ({ value, label: value }));
    const picked = await this.dialogs.open<string>((close) => picker("Earlier input", entries, close));
    if (picked !== null) this.composer.insert(picked);
  }

  async #editQueue(): Promise<void> {
    const choice = await this.dialogs.open<QueueChoice>((close) => queueDialog(this.#link, close));
    if (!choice) return;
    const link = this.#link;
    const prompt = seenOfQueued(choice.prompt);
    const verbs = {
      edit: () => this.edit(queuedSubject(choice.prompt)),
      drop: () => link.request("queue/drop", { prompt }),
      steer: () => link.request("queue/steer", { prompt, turn: link.state.turn?.id ?? null }),
    };
    verbs[choice.verb]().catch(this.#actions.report);
  }
}
