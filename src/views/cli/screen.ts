import { historyRows } from "../../protocol/transcript.ts";
import type { Key } from "../terminal/device/keyboard.ts";
import { LiveArea } from "../terminal/device/live-area.ts";
import { fieldFrame } from "../terminal/draw/field.ts";
import { itemLines, type Look } from "../terminal/draw/item.ts";
import {
  activityLine,
  headline,
  queueLines,
  standingLines,
  statusBar,
  waitingLines,
  wayBackLines,
} from "../terminal/draw/status.ts";
import { todoLines } from "../terminal/draw/todos.ts";
import { runningLines } from "../terminal/draw/tool.ts";
import type { Panel } from "../terminal/input/dialog.ts";
import type { Screen, ScreenOptions, Stage } from "../terminal/stage.ts";
import { type Line, lineWidth, plainText, span, wrap } from "../terminal/text/line.ts";
import { PlainArea } from "./plain-area.ts";
import { PrintedReading } from "./printed-reading.ts";
import { Printer } from "./printer.ts";

const READING_COLUMN = 110;
const LATEST_OUTPUT = 5;

/** Lines in the terminal's own scrollback, and beneath them a prompt that stays usable. It is also `--inline`. */
export class CliScreen implements Screen {
  readonly lively: boolean;
  readonly #stage: Stage;
  readonly #printer: Printer;
  readonly #area: LiveArea | PlainArea;
  #open = false;
  #headline = "";
  #read: PrintedReading | null = null;
  /** While what is asked does not fit: the rows that the live lines leave for a page of it. */
  #pageRows: number | null = null;
  #page: Line[] = [];
  #previewed: string | null = null;
  #offered = new Set<string>();

  constructor(stage: Stage, { showHidden, inline }: ScreenOptions) {
    this.lively = inline;
    this.#stage = stage;
    this.#printer = new Printer(showHidden);
    this.#area = stage.terminal.rich ? new LiveArea(stage.terminal) : new PlainArea();
    let { history } = stage.link.state;
    stage.link.subscribe((update) => {
      const now = stage.link.state.history;
      const isRetry = update.type === "history/replaced" && update.rewrite.cause === "retry";
      if (now.revision !== history.revision) this.#printer.rewritten(history, now, isRetry);
      history = now;
    });
  }

  show(): void {
    const { link, site, terminal } = this.#stage;
    const line = headline(link, site.places.home);
    if (plainText(line) !== this.#headline && terminal.hasKeys) {
      const hint = this.#headline === "" ? [[span("/help lists the commands, and F1 the keys.", "dim")]] : [];
      this.#printer.put("keys", [line, ...hint]);
    }
    this.#headline = plainText(line);
    this.#printer.skipToRecent(link.state);
  }

  draw(): void {
    const { terminal, link, controls, site, overview } = this.#stage;
    const { state } = link;
    const width = Math.min(terminal.columns - 1, READING_COLUMN);
    const live = this.#advance();
    const panel = controls.panel(width, Math.max(3, Math.min(12, terminal.rows - 8)));
    const reading = this.#toRead(panel);
    if (state.running.length > 0)
      live.push([], ...state.running.flatMap((call) => runningLines(call, width, LATEST_OUTPUT)));
    const activity = activityLine(state, width);
    const queued = panel.field || controls.mode.kind !== "dialog" ? queueLines(state, width, 3) : [];
    // A plain terminal prints each line that changes, so it gets the list as one.
    const height = this.#area instanceof PlainArea ? 0 : terminal.rows - panel.options.length;
    const todos = panel.reading ? [] : todoLines(state, width, height);
    const queue = [...todos, ...queued, ...waitingLines(link, width)];
    if (this.#area instanceof PlainArea) {
      this.#drawPlain(this.#area, panel, reading, live, queue);
      return;
    }

    const field =
      panel.field && fieldFrame(panel.field, terminal.columns - 1, Math.max(1, Math.floor(terminal.rows / 3)));
    const appended = this.#printer.take();
    if (reading.length === 0) this.#read?.followedBy(appended);
    const status = [...(this.#read?.reminder(width) ?? [[]]), ...(activity ? [activity] : []), ...queue];
    const below = this.lively
      ? [...wayBackLines(state), statusBar(link, site.places.home, overview.waiting(state.id), terminal.columns - 1)]
      : standingLines(link);
    const fixedRows = status.length + panel.options.length + (field?.lines.length ?? 0) + below.length;
    const room = terminal.rows - 1 - fixedRows;
    // Running calls give way to the pages of what is asked.
    const growing =
      room > 0 && this.#pageRows === null
        ? live
            .slice(-room)
            .flatMap((line) => wrap(line, terminal.columns, "anywhere"))
            .slice(-room)
        : [];
    const above = [...status, ...this.#markUnseen(panel, growing.length + fixedRows), ...panel.options];
    this.#printer.put("keys", [...reading, ...this.#page.splice(0)]);
    this.#area.draw([...appended, ...this.#printer.take()], {
      lines: [...growing, ...above, ...(field?.lines ?? []), ...below],
      cursor: field && { ...field.cursor, row: growing.length + above.length + field.cursor.row },
    });
  }

  hide(): void {
    this.#advance();
    if (this.#area instanceof LiveArea) this.#area.erase(this.#printer.take());
    else this.#area.draw(this.#printer.take(), [], [], { column: 0 });
    // What is still asked when this screen returns is shown again.
    this.#read = null;
    this.#offered.clear();
  }

  clear(): void {
    if (this.#area instanceof LiveArea) this.#area.clearScreen();
    this.#read = null;
  }

  handle({ name }: Key): boolean {
    if (name === "f1") this.#stage.feed.add({ kind: "keys" });
    else if (name === "ctrl+o" && this.#read && this.#pageRows !== null)
      this.#page = this.#read.nextPage(this.#stage.terminal.columns, this.#pageRows);
    else if (name === "ctrl+o") this.#toggleDetail();
    else return false;
    return true;
  }

  #look(): Look {
    const { terminal, link } = this.#stage;
    const width = process.stdout.isTTY ? Math.min(terminal.columns - 1, READING_COLUMN) : Infinity;
    return { layout: { width, soft: true }, detail: this.#open ? "open" : "brief", settings: link.state.settings };
  }

  #advance(): Line[] {
    const { link, feed } = this.#stage;
    return this.#printer.advance(link.state, feed.asides, this.#look(), this.#previewed);
  }

  /** An approval or a question goes into the scrollback, once, where it can be read whatever its length. */
  #toRead({ reading }: Panel): Line[] {
    // What another dialog covered is printed again when it returns.
    if (!reading) this.#read = null;
    if (!reading || reading.subject === this.#read?.subject) return [];
    const lines = reading.lines(this.#look().layout);
    this.#read = new PrintedReading(reading.subject, lines);
    this.#pageRows = null;
    this.#page = [];
    this.#previewed = this.#stage.link.state.approvals.find(({ id }) => id === reading.subject)?.preview.text ?? null;
    return lines;
  }

  /** Says so when what is asked is not all on the screen, above `liveRows` other rows. */
  #markUnseen({ reading }: Panel, liveRows: number): Line[] {
    const { columns, rows, hasKeys } = this.#stage.terminal;
    // Lines that have scrolled off do not come back when the live lines shrink.
    const isCut = this.#pageRows !== null || !this.#read?.fits(columns, rows - liveRows);
    const mark = reading && hasKeys && isCut ? (this.#read?.mark(columns - 1) ?? []) : [];
    this.#pageRows = mark.length > 0 ? rows - liveRows - mark.length - 1 : null;
    return mark;
  }

  /** With one live line, the choices and the queue are printed as they appear. */
  #drawPlain(area: PlainArea, panel: Panel, reading: Line[], live: Line[], queue: Line[]): void {
    const { terminal, link } = this.#stage;
    const offers = terminal.hasKeys ? [...queue, ...panel.options] : [];
    const asked = [...reading, ...this.#page.splice(0)];
    const fresh = offers.filter(
      (line) => (asked.length > 0 && !queue.includes(line)) || !this.#offered.has(plainText(line)),
    );
    const appended = this.#printer.take();
    if (reading.length === 0 && process.stdout.isTTY) this.#read?.followedBy(appended);
    this.#read?.followedBy(fresh);
    const wasMarked = this.#pageRows !== null;
    const mark = this.#markUnseen(panel, 1);
    // The choices are printed again after each page.
    if (this.#pageRows !== null) this.#pageRows -= panel.options.length;
    if (asked.length + fresh.length > 0 || !wasMarked) fresh.push(...mark);
    this.#offered = new Set(offers.map(plainText));
    const field = terminal.hasKeys && panel.field ? fieldFrame(panel.field, terminal.columns - 1, 1) : null;
    const isWatching = !panel.reading && !panel.field?.editor.text;
    const progress = isWatching ? (live.at(-1) ?? activityLine(link.state, terminal.columns - 1)) : null;
    const line = progress ?? field?.lines[0] ?? [];
    const column = progress || !field ? lineWidth(line) : field.cursor.column;
    area.draw(appended, asked.length > 0 ? [[], ...asked, ...fresh] : fresh, line, { column });
  }

  /** Lines in the scrollback cannot unfold, so the last call is printed again, whole. */
  #toggleDetail(): void {
    const { link, controls } = this.#stage;
    this.#open = !this.#open;
    controls.hint(`Tool output and reasoning are ${this.#open ? "printed in full" : "folded"} from here on.`);
    const rows = this.#open ? historyRows(link.state.history, link.state.settings) : [];
    const last = rows.findLast((row) => (row.kind === "tool" && row.result) || row.kind === "reasoning");
    if (last) this.#printer.put("keys", itemLines(last, this.#look()));
  }
}
