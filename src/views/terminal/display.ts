import { uptimeMs } from "../../config/clock.ts";
import type { TerminalStart } from "../../handover/terminal.ts";
import { tuiLoadFailure, tuiObstacle } from "../../handover/tui-check.ts";
import { isUsersAction } from "../../protocol/pending.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { TerminalKind } from "../../protocol/views.ts";
import type { Screen, ScreenLoaders, Stage } from "./stage.ts";

const FRAME_MS = { least: 8, most: 250 };
/** Elapsed times and countdowns are drawn this often during a turn. */
const TICK_MS = 250;

/** Has one screen on the terminal at a time, and draws it when something has changed. */
export class Display {
  readonly #stage: Stage;
  readonly #loaders: ScreenLoaders;
  /** A screen is kept, so that it goes on where it was. */
  readonly #made = new Map<string, Screen>();
  #screen: Screen | null = null;
  #visible = false;
  #due = Infinity;
  #notBefore = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(stage: Stage, loaders: ScreenLoaders) {
    this.#stage = stage;
    this.#loaders = loaders;
  }

  get screen(): Screen | null {
    return this.#screen;
  }

  /** Checks that an interface can run here, and loads it. A refusal leaves everything as it was. */
  async prepare(kind: TerminalKind, { inline, showHidden = false }: TerminalStart["flags"]): Promise<Screen> {
    const obstacle = kind === "tui" ? tuiObstacle(this.#stage.site.env) : null;
    if (obstacle) throw new Refusal("unavailable", obstacle);
    const options = { showHidden, inline: kind === "tui" && inline === true };
    const name = `${kind} ${options.inline} ${showHidden}`;
    try {
      const screen =
        this.#made.get(name) ?? (await this.#loaders[options.inline ? "cli" : kind]())(this.#stage, options);
      this.#made.set(name, screen);
      return screen;
    } catch (error) {
      throw kind === "tui" ? new Refusal("unavailable", tuiLoadFailure(error)) : error;
    }
  }

  show(screen: Screen | null = this.#screen): void {
    this.hide();
    this.#screen = screen;
    this.#visible = true;
    screen?.show();
    this.#draw();
    // The first frame draws the history, so its cost says nothing of the next one's.
    this.#notBefore = 0;
    if (screen?.lively) this.#stage.overview.watchSoon();
  }

  hide(): void {
    clearTimeout(this.#timer);
    if (this.#visible) this.#screen?.hide();
    this.#visible = false;
  }

  redraw(): void {
    this.#drawAt(this.#notBefore);
  }

  #drawAt(time: number): void {
    if (!this.#visible || this.#due <= time) return;
    this.#due = time;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#draw(), Math.max(0, time - uptimeMs()));
  }

  #draw(): void {
    this.#due = Infinity;
    const began = uptimeMs();
    this.#screen?.draw();
    const now = uptimeMs();
    // A slow terminal, or a costly frame, gets fewer frames.
    this.#notBefore = now + Math.min(FRAME_MS.most, Math.max(FRAME_MS.least, 2 * (now - began)));
    const { state, pending } = this.#stage.link;
    if (state.turn || pending.some(isUsersAction)) this.#drawAt(now + TICK_MS);
  }
}
