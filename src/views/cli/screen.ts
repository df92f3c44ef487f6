import { historyRows } from "../../protocol/transcript.ts";
import type { Key } from "../terminal/device/keyboard.ts";
import { LiveArea } from "../terminal/device/live-area.ts";
import { fieldFrame } from "../terminal/draw/field.ts";
import { itemLines, type Look } from "../terminal/draw/item.ts";
import { activityLine, headline, jobsLines, queueLines, statusBar, waitingLines } from "../terminal/draw/status.ts";
import { runningLines } from "../terminal/draw/tool.ts";
import type { Panel } from "../terminal/input/dialog.ts";
import type { Screen, ScreenOptions, Stage } from "../terminal/stage.ts";
import { type Line, lineWidth, plainText, span, wrap } from "../terminal/text/line.ts";
import { PlainArea } from "./plain-area.ts";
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
  #read: unknown = null;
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
    const line = headline(link.state, site.places.home);
    if (plainText(line) !== this.#headline && terminal.hasKeys) {
      const hint = this.#headline === "" ? [[span("/help lists the commands, and F1 the keys.", "dim")]] : [];
      this.#printer.put("keys", [line, ...hint]);
    }
    this.#headline = plainText(line);
    this.#printer.skipToRecent(link.state);
  }

  draw(): void {
    const { terminal, link, controls } = this.#stage;
    const { state } = link;
    const width = Math.min(terminal.columns - 1, READING_COLUMN);
    const live = this.#advance();
    const panel = controls.panel(width, Math.max(3, Math.min(12, terminal.rows - 8)));
    const reading = this.#unread(panel);
    if (state.running.length > 0)
      live.push([], ...state.running.flatMap((call) => runningLines(call, width, LATEST_OUTPUT)));
    const activity = activityLine(state, width);
    const queued = panel.field || controls.mode.kind !== "dialog" ? queueLines(state, width, 3) : [];
    const queue = [...queued, ...waitingLines(link, width)];
    if (this.#area instanceof PlainArea) {
      this.#drawPlain(this.#area, panel, reading, live, queue);
      return;
    }

    this.#printer.put("keys", reading);
    const field =
      panel.field && fieldFrame(panel.field, terminal.columns - 1, Math.max(1, Math.floor(terminal.rows / 3)));
    const above = [...(panel.reading ? [] : [[]]), ...(activity ? [activity] : []), ...queue, ...panel.options];
    const below = this.lively
      ? [statusBar(link, this.#stage.site.places.home, terminal.columns - 1)]
      : jobsLines(state);
    const room = terminal.rows - 1 - above.length - (field?.lines.length ?? 0) - below.length;
    const growing =
      room > 0
        ? live
            .slice(-room)
            .flatMap((line) => wrap(line, terminal.columns, "anywhere"))
            .slice(-room)
        : [];
    this.#area.draw(this.#printer.take(), {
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
  #unread({ reading }: Panel): Line[] {
    if (!reading || reading.subject === this.#read) return [];
    this.#read = reading.subject;
    this.#previewed = this.#stage.link.state.approvals[0]?.preview.text ?? null;
    return reading.lines(this.#look().layout);
  }

  /** With one live line, the choices and the queue are printed as they appear. */
  #drawPlain(area: PlainArea, panel: Panel, reading: Line[], live: Line[], queue: Line[]): void {
    const { terminal, link } = this.#stage;
    const offers = terminal.hasKeys ? [...queue, ...panel.options] : [];
    const fresh = offers.filter(
      (line) => (reading.length > 0 && !queue.includes(line)) || !this.#offered.has(plainText(line)),
    );
    this.#offered = new Set(offers.map(plainText));
    const field = terminal.hasKeys && panel.field ? fieldFrame(panel.field, terminal.columns - 1, 1) : null;
    const isWatching = !panel.reading && !panel.field?.editor.text;
    const progress = isWatching ? (live.at(-1) ?? activityLine(link.state, terminal.columns - 1)) : null;
    const line = progress ?? field?.lines[0] ?? [];
    const column = progress || !field ? lineWidth(line) : field.cursor.column;
    area.draw(this.#printer.take(), reading.length > 0 ? [[], ...reading, ...fresh] : fresh, line, { column });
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
