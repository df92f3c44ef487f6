import { messageCount, promptsBack } from "../../protocol/state.ts";
import type { Key } from "../terminal/device/keyboard.ts";
import { contextLines } from "../terminal/draw/context.ts";
import { keyLines } from "../terminal/draw/keys.ts";
import { wayBack } from "../terminal/draw/status.ts";
import { namesSubagent } from "../terminal/draw/tool.ts";
import type { Item } from "../terminal/feed.ts";
import type { Screen, ScreenOptions, Stage } from "../terminal/stage.ts";
import { clip, type Line, span, spread } from "../terminal/text/line.ts";
import { copyToClipboard, pickAndCopy } from "./copy.ts";
import { Footer } from "./footer.ts";
import { Pager } from "./pager.ts";
import { Painter, type ScreenRow } from "./painter.ts";
import { Search } from "./search.ts";
import { copyText, Transcript } from "./transcript.ts";
import { Viewport, type ViewRow } from "./viewport.ts";

const READING_COLUMN = 110;
const WHEEL_LINES = 3;
const COPIABLE_ITEMS = 100;

const WELCOME: Line[] = [
  [],
  [span("Segue", "accent", "bold"), span("  one conversation, three interfaces", "dim")],
  [],
  [span("/restart cli", "accent"), span(" or "), span("/restart web", "accent"), span(" moves it, even mid-reply.")],
];

/** The full-screen interface: a title, the transcript or an overlay, and the footer. */
export class TuiScreen implements Screen {
  readonly lively = true;
  readonly #stage: Stage;
  readonly #painter: Painter;
  readonly #transcript: Transcript;
  readonly #viewport: Viewport;
  readonly #footer: Footer;
  #overlay: { kind: "keys" | "context"; pager: Pager } | null = null;
  #shown: ViewRow[] = [];
  #paging = false;

  constructor(stage: Stage, { showHidden }: ScreenOptions) {
    this.#stage = stage;
    this.#painter = new Painter(stage.terminal);
    this.#transcript = new Transcript(showHidden);
    this.#viewport = new Viewport(this.#transcript);
    this.#footer = new Footer(stage);
  }

  show(): void {
    this.#stage.terminal.setFullScreen(true);
    this.#painter.forget();
  }

  hide(): void {
    this.#stage.terminal.setFullScreen(false);
  }

  clear(): void {
    this.#refresh();
    this.#transcript.clearBefore(messageCount(this.#stage.link.state.history));
    this.#viewport.follow();
  }

  draw(): void {
    const { columns, rows } = this.#stage.terminal;
    const width = this.#width;
    const margin = Math.max(1, Math.floor((columns - width) / 2));
    const indented = (line: Line): ScreenRow => ({ line: inColumn(line, margin) });
    this.#refresh();
    let footer = this.#footer.frame(width, rows - 1, this.#viewport.follows);
    const height = Math.max(0, rows - 1 - footer.lines.length);
    const followed = this.#viewport.follows;
    this.#viewport.height = height;
    this.#shown = this.#overlay ? [] : this.#viewport.rows();
    if (followed !== this.#viewport.follows) footer = this.#footer.frame(width, rows - 1, true);

    const { top } = this.#stage.controls.dialogs;
    const transcript = this.#shown.map(({ line, item }, at): ScreenRow => {
      if (copyText(item) === null) return indented(top instanceof Search ? top.marked(line) : line);
      const above = this.#shown[at - 1];
      return { line, continues: above?.item === item && above.line.length > 0 };
    });
    const standIn = this.#standIn(width, height).map((line) => indented(clip(line, width)));
    const body = Array.from({ length: height }, (_, at) => transcript[at] ?? standIn[at] ?? { line: [] });
    const cursor = footer.cursor && {
      row: 1 + height + footer.cursor.row,
      column: margin + footer.cursor.column,
    };
    this.#painter.draw([indented(this.#title(width)), ...body, ...footer.lines.map(indented)], cursor);
    this.#pageIn();
  }

  handle(key: Key): boolean {
    const { controls } = this.#stage;
    const { name } = key;
    const overlay = this.#overlay;
    this.#refresh();
    if (this.#scroll(name)) return true;
    this.#overlay = null;
    if (overlay && (name === "escape" || name === "ctrl+c" || name === "click")) return true;
    if (name === "f1" || name === "f3") this.#toggleOverlay(name === "f1" ? "keys" : "context", overlay?.kind);
    else if (name === "click") this.#click(key.row ?? 0);
    else if (name === "ctrl+o") this.#transcript.toggleAll();
    else if (controls.mode.kind === "dialog") return false;
    else if (name === "ctrl+f") this.#search();
    else if (name === "ctrl+y") void pickAndCopy(this.#stage, this.#itemsUpToScreen());
    else {
      if (name === "enter") this.#viewport.follow();
      return false;
    }
    return true;
  }

  get #width(): number {
    return Math.max(10, Math.min(this.#stage.terminal.columns - 2, READING_COLUMN));
  }

  #refresh(): void {
    const { link, feed, terminal } = this.#stage;
    this.#transcript.update(link.state, feed.asides, this.#width, terminal.columns);
  }

  #title(width: number): Line {
    const { id, settings } = this.#stage.link.state;
    if (this.#overlay)
      return spread([span(this.#overlay.kind === "keys" ? "Keys" : id, "bold")], [span("Esc closes", "dim")], width);
    const name = [span(id, "accent", "bold"), span(settings.title ? `  ${settings.title}` : "", "dim")];
    const back = clip(wayBack(this.#stage.link.state), Math.floor(width / 3));
    return back.length > 0 ? spread(name, back, width) : clip(name, width);
  }

  /** What is shown in the transcript's place. */
  #standIn(width: number, height: number): Line[] {
    const { context, history } = this.#stage.link.state;
    if (!this.#overlay) return this.#transcript.length === 0 && history.start === 0 ? WELCOME : [];
    const panel = context ? contextLines(context, width) : [[span("Not measured yet. /context measures it.", "dim")]];
    const lines = this.#overlay.kind === "keys" ? keyLines({ width, soft: false }, true) : panel;
    return this.#overlay.pager.show(lines, width, height);
  }

  #toggleOverlay(kind: "keys" | "context", shown?: string): void {
    if (kind !== shown) this.#overlay = { kind, pager: new Pager() };
  }

  #scroll(name: string): boolean {
    const pager = this.#overlay?.pager ?? this.#footer.pager;
    const page = pager?.page ?? Math.max(1, this.#viewport.height - 2);
    const steps: Record<string, number> = {
      pageUp: -page,
      pageDown: page,
      wheelUp: -WHEEL_LINES,
      wheelDown: WHEEL_LINES,
      "shift+up": -1,
      "shift+down": 1,
    };
    const lines = steps[name];
    if (lines !== undefined) (pager ?? this.#viewport).scroll(lines);
    else if (name === "ctrl+end") this.#viewport.follow();
    else if (name === "ctrl+home") void this.#goToStart();
    else return false;
    return true;
  }

  async #goToStart(): Promise<void> {
    const { link, redraw } = this.#stage;
    try {
      while (link.state.history.start > 0) await link.loadOlder();
    } catch {
      // A lost host has its own line; what is loaded can still be read.
    }
    this.#refresh();
    this.#viewport.reveal(0);
    redraw();
  }

  #pageIn(): void {
    const { link } = this.#stage;
    if (this.#paging || !this.#transcript.hasOlder || link.status.kind !== "live" || !this.#viewport.isNearTop) return;
    this.#paging = true;
    const done = (): void => {
      this.#paging = false;
    };
    link.loadOlder().then(done, done);
  }

  #click(row: number): void {
    const item = this.#shown[row - 1]?.item;
    const copied = copyText(item);
    const turn =
      item?.kind === "notice" && item.notice.diffOf
        ? promptsBack(this.#stage.link.state.history, item.notice.diffOf)
        : 0;
    if (turn > 0) this.#viewport.follow();
    const { running } = this.#stage.link.state;
    const isWayIn = item?.kind === "tool" && namesSubagent(this.#shown[row - 1]?.line ?? []);
    const subagent = isWayIn && (item.result ?? running.find(({ id }) => id === item.id))?.subagent;
    if (row === this.#stage.terminal.rows - 1) this.#toggleOverlay("context");
    else if (subagent) this.#stage.controls.open(subagent.id);
    else if (turn > 0) this.#stage.controls.run(`/diff ${turn}`);
    else if (copied !== null) copyToClipboard(this.#stage, copied);
    else if (item && item.kind !== "assistant") {
      this.#viewport.pin();
      this.#transcript.toggle(item);
    }
  }

  #search(): void {
    const searched = {
      stage: this.#stage,
      transcript: this.#transcript,
      viewport: this.#viewport,
      refresh: () => this.#refresh(),
    };
    void this.#stage.controls.dialogs.open((close) => new Search(searched, close));
  }

  /** From the last one on the screen back, so that scrolling reaches any of them. */
  #itemsUpToScreen(): Item[] {
    const lastShown = this.#shown.at(-1)?.item.key;
    const end = this.#transcript.findLast(({ key }) => key === lastShown);
    return Array.from({ length: COPIABLE_ITEMS }, (_, back) => this.#transcript.at(end - back) ?? []).flat();
  }
}

/** Indents a line to the reading column. Shading reaches one cell past the text on each side. */
function inColumn(line: Line, margin: number): Line {
  const [first] = line;
  if (!first) return line;
  if (first.styles.includes("shadeEdge"))
    return [span(" ".repeat(margin - 1) + first.text + first.text.slice(0, 2), "shadeEdge")];
  if (!first.styles.includes("shade")) return [span(" ".repeat(margin)), ...line];
  return [span(" ".repeat(margin - 1)), span(" ", "shade"), ...line, span(" ", "shade")];
}
