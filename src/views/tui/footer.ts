import type { Frame } from "../terminal/device/live-area.ts";
import { fieldFrame } from "../terminal/draw/field.ts";
import { activityLine, queueLines, statusBar, waitingLines } from "../terminal/draw/status.ts";
import { todoLines } from "../terminal/draw/todos.ts";
import type { Reading } from "../terminal/input/dialog.ts";
import type { Stage } from "../terminal/stage.ts";
import { clip, type Line, padded, restyled, span, spread } from "../terminal/text/line.ts";
import { Pager } from "./pager.ts";

/** The rows that a long approval leaves to the transcript. */
const LEAST_TRANSCRIPT = 3;

/** All beneath the transcript: what the turn does, the queue, an approval or a dialog, the composer, the status bar. */
export class Footer {
  readonly #stage: Stage;
  #reading: { subject: unknown; width: number; lines: Line[]; pager: Pager } | null = null;

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  /** The pager of an approval or a question that does not fit. */
  get pager(): Pager | null {
    return this.#reading?.pager.overflows ? this.#reading.pager : null;
  }

  frame(width: number, height: number, follows: boolean): Frame {
    const { link, controls, site, terminal, overview } = this.#stage;
    const { state } = link;
    const placeholder = state.turn ? "Type to queue a prompt" : "Ask anything · / commands · F1 keys";
    const panel = controls.panel(width, Math.max(3, Math.min(10, height - 10)), placeholder);
    const field =
      panel.field && fieldFrame(panel.field, width, Math.max(1, Math.floor(height / (panel.reading ? 5 : 3))));
    const activity = activityLine(state, width);
    const away = follows ? [] : [span("↓ more below · Ctrl+End", "accent")];
    const queue = controls.mode.kind === "dialog" ? [] : queueLines(state, width, height < 20 ? 1 : 3);
    const top = [
      ...(activity ? [[]] : []),
      spread(activity ?? [], away, width),
      // What is asked needs the rows more.
      ...(panel.reading ? [] : todoLines(state, width, height - panel.options.length)),
      ...queue,
      ...waitingLines(link, width),
    ];

    const isShaded = terminal.palette.shade !== undefined;
    const shaded = (line: Line): Line => restyled(padded(line, width), "shade");
    const edge = (half: string): Line =>
      isShaded ? [span(half.repeat(width), "shadeEdge")] : [span("─".repeat(width), "dim")];
    const below = [...panel.options, ...(field?.lines ?? [])];
    const room = height - LEAST_TRANSCRIPT - top.length - below.length - 3;
    const body = [...this.#read(panel.reading, width, Math.max(2, room)), ...below];
    const status = statusBar(link, site.places.home, overview.waiting(state.id), width);
    const lines = [...top, edge("▄"), ...body.map(shaded), edge("▀"), status];
    const cut = Math.max(0, lines.length - height);
    const hidesReading = panel.reading !== undefined && cut > top.length + 1;
    if (hidesReading) lines[cut] = [span("Enlarge the window to read this.", "warning")];
    const fieldTop = lines.length - cut - 2 - (field?.lines.length ?? 0);
    return {
      lines: lines.slice(cut).map((line) => clip(line, width)),
      cursor: field && { ...field.cursor, row: Math.max(0, fieldTop + field.cursor.row) },
    };
  }

  #read(reading: Reading | undefined, width: number, rows: number): Line[] {
    const known = this.#reading;
    if (!reading) this.#reading = null;
    else if (!known || known.subject !== reading.subject || known.width !== width) {
      const lines = reading.lines({ width, soft: false });
      this.#reading = { subject: reading.subject, width, lines, pager: new Pager() };
    }
    return this.#reading?.pager.show(this.#reading.lines, width, rows) ?? [];
  }
}
