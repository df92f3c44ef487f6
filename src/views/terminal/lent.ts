import { Refusal } from "../../protocol/refusal.ts";
import type { Size, TerminalInfo } from "../../protocol/terminal/frame.ts";
import { TerminalLine } from "../../protocol/terminal/line.ts";
import { paint } from "../../protocol/terminal/paint.ts";
import { visible } from "../../protocol/visible.ts";
import type { Key } from "./device/keyboard.ts";
import type { Screen, Stage } from "./stage.ts";
import { clip, padded, plainText, span } from "./text/line.ts";

const WHEEL_LINES: Record<string, number> = { wheelUp: 3, wheelDown: -3 };

/** The whole screen and keyboard, lent to a terminal in the host. The last row says how to get them back. */
export class LentScreen implements Screen {
  readonly lively = false;
  readonly takesEveryKey = true;
  readonly #stage: Stage;
  readonly #info: TerminalInfo;
  readonly #giveBack: () => void;
  #line: TerminalLine | null = null;
  #drawn = "";

  constructor(stage: Stage, info: TerminalInfo, giveBack: () => void) {
    if (!stage.terminal.rich || !stage.terminal.hasKeys) {
      const cure = `Open it with /terminal ${info.name} in another, or in the web UI.`;
      throw new Refusal(
        "unavailable",
        `${info.name} needs a terminal that can draw a screen, and this is none. ${cure}`,
      );
    }
    this.#stage = stage;
    this.#info = info;
    this.#giveBack = giveBack;
  }

  show(): void {
    const { terminal, link, redraw } = this.#stage;
    terminal.setFullScreen(true);
    this.#drawn = "";
    this.#line = new TerminalLine(link, this.#info.id, this.#size, { changed: redraw, leave: this.#giveBack });
  }

  draw(): void {
    const { terminal } = this.#stage;
    const size = this.#size;
    this.#line?.resize(size);
    const bar = plainText(padded(clip([span(visible(` ${this.#status()}`))], size.columns - 1), size.columns - 1));
    const frame = this.#line?.frame ?? { id: "", rows: [], cursor: null, back: 0 };
    const picture = `\x1b[${size.rows + 1};1H\x1b[0;7m${bar}\x1b[0m\x1b[K${paint(frame, size)}`;
    if (picture !== this.#drawn) terminal.write(`\x1b[?2026h${picture}\x1b[?2026l`);
    this.#drawn = picture;
  }

  hide(): void {
    this.#line?.close();
    this.#stage.terminal.write("\x1b[?25h");
    this.#stage.terminal.setFullScreen(false);
  }

  clear(): void {}

  handle({ name, text, sequence }: Key): boolean {
    if (name in WHEEL_LINES) this.#line?.scroll(WHEEL_LINES[name] ?? 0);
    else if (name === "paste") this.#line?.type(`\x1b[200~${text}\x1b[201~`);
    else if (sequence || text) this.#line?.type(sequence || text);
    return true;
  }

  get #size(): Size {
    const { columns, rows } = this.#stage.terminal;
    return { columns, rows: Math.max(1, rows - 1) };
  }

  #status(): string {
    const { state, status, silent } = this.#stage.link;
    const { problem, hasEnded, frame } = this.#line ?? {};
    if (hasEnded) return `Enter goes back · ${problem}`;
    const news = [
      (status.kind !== "live" || silent) && "The host does not answer",
      problem,
      state.approvals.length > 0 && "An approval waits",
      frame?.back && `${frame.back} lines up`,
    ].find(Boolean);
    return `Ctrl+] goes back · ${this.#info.name} · ${news ?? this.#info.about}`;
  }
}
