import type { Site } from "../../config/site.ts";
import type { Link } from "../../protocol/link.ts";
import type { Key } from "./device/keyboard.ts";
import type { Terminal } from "./device/terminal.ts";
import type { Feed } from "./feed.ts";
import type { Controls } from "./input/controls.ts";
import type { Overview } from "./overview/overview.ts";

/** What a screen draws. It is the same before and after a switch. */
export interface Stage {
  site: Site;
  terminal: Terminal;
  link: Link;
  feed: Feed;
  controls: Controls;
  overview: Overview;
  redraw(): void;
}

export interface Screen {
  /** Whether the screen has menus that open by themselves, and pickers. */
  readonly lively: boolean;
  /** No key is the view's own while this screen shows. */
  readonly takesEveryKey?: boolean;
  /** Takes the terminal, also after `hide`. */
  show(): void;
  draw(): void;
  /** Gives the terminal back, with the cursor at the start of an empty line. */
  hide(): void;
  clear(): void;
  /** Returns whether the key was the screen's own. */
  handle(key: Key): boolean;
}

export interface ScreenOptions {
  showHidden: boolean;
  /** The scrolling screen stands in for the TUI, with its status bar. */
  inline: boolean;
}

export type ScreenMaker = (stage: Stage, options: ScreenOptions) => Screen;

export interface ScreenLoaders {
  cli(): Promise<ScreenMaker>;
  tui(): Promise<ScreenMaker>;
}
