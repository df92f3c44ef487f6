import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import type { Link } from "../../../protocol/link.ts";
import type { Frame, Size } from "../../../protocol/terminal/frame.ts";
import { type LineEvents, TerminalLine } from "../../../protocol/terminal/line.ts";
import { paint } from "../../../protocol/terminal/paint.ts";

const BRACKET_PASTES = "\x1b[?2004h";
/** xterm.js's own blue and red can hardly be read on a dark ground. */
const READABLE = { blue: "#6b9be0", red: "#f0625d" };

/** xterm.js in an element, on a line to a terminal in the host. */
export class Emulator {
  readonly line: TerminalLine;
  /** The next letter is sent as with Ctrl held, for a keyboard that has no such key. */
  holdsControl = false;
  readonly #xterm: Terminal;
  readonly #events: LineEvents;
  readonly #closing = new AbortController();
  #drawn: Frame | null = null;
  /** Pixels of scrolling that have not come to a line yet. */
  #scrolled = 0;

  constructor(element: HTMLElement, link: Link, terminal: string, events: LineEvents) {
    const { fontFamily, fontSize, color, backgroundColor } = getComputedStyle(element);
    const xterm = new Terminal({
      fontFamily,
      fontSize: Number.parseFloat(fontSize),
      theme: { foreground: color, cursor: color, background: backgroundColor, ...READABLE },
      // The host has the scrollback.
      scrollback: 0,
    });
    const fit = new FitAddon();
    const { signal } = this.#closing;
    this.#xterm = xterm;
    this.#events = events;
    xterm.loadAddon(fit);
    withAdoptedStyles(() => xterm.open(element), signal);
    fit.fit();
    xterm.write(BRACKET_PASTES);
    this.line = new TerminalLine(link, terminal, this.#size, { ...events, changed: () => this.#draw() });
    xterm.onData((keys) => this.type(keys));
    xterm.onResize(() => this.line.resize(this.#size));
    const sizes = new ResizeObserver(() => fit.fit());
    sizes.observe(element);
    signal.addEventListener("abort", () => sizes.disconnect());
    this.#followScrolling(element);
    xterm.focus();
  }

  type(keys: string): void {
    const isControlled = this.holdsControl && /^[@-_a-z]$/.test(keys);
    if (this.holdsControl) this.holdControl(false);
    this.line.type(isControlled ? String.fromCharCode(keys.charCodeAt(0) & 0x1f) : keys);
  }

  holdControl(holds: boolean): void {
    this.holdsControl = holds;
    this.#events.changed();
  }

  close(): void {
    this.line.close();
    this.#closing.abort();
    this.#xterm.dispose();
  }

  get #size(): Size {
    return { columns: this.#xterm.cols, rows: this.#xterm.rows };
  }

  #draw(): void {
    const { frame } = this.line;
    if (frame && frame !== this.#drawn) this.#xterm.write(inPalette(paint(frame, this.#size)));
    this.#drawn = frame;
    this.#events.changed();
  }

  #followScrolling(element: HTMLElement): void {
    const rowHeight = (): number => element.clientHeight / this.#xterm.rows;
    const scroll = (pixels: number): void => {
      this.#scrolled += pixels;
      const lines = Math.trunc(this.#scrolled / rowHeight());
      this.#scrolled -= lines * rowHeight();
      this.line.scroll(lines);
    };
    this.#xterm.attachCustomWheelEventHandler(({ deltaY, deltaMode }) => {
      scroll(-deltaY * (deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : rowHeight()));
      return false;
    });
    let touchedAt = 0;
    const follow = ({ type, touches }: TouchEvent): void => {
      const y = touches[0]?.clientY ?? touchedAt;
      if (type === "touchmove") scroll(y - touchedAt);
      touchedAt = y;
    };
    for (const type of ["touchstart", "touchmove"] as const)
      element.addEventListener(type, follow, { signal: this.#closing.signal, passive: true });
  }
}

/**
 * xterm.js makes `<style>` elements as it opens, and the page's CSP forbids those. It gets inert elements instead, whose
 * text goes into constructed style sheets.
 */
function withAdoptedStyles(open: () => void, closing: AbortSignal): void {
  const create = document.createElement.bind(document);
  document.createElement = ((name: string): HTMLElement => {
    if (name !== "style") return create(name);
    const sheet = new CSSStyleSheet();
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
    closing.addEventListener("abort", () => {
      document.adoptedStyleSheets = document.adoptedStyleSheets.filter((other) => other !== sheet);
    });
    return Object.defineProperty(create("template"), "textContent", { set: (text) => sheet.replaceSync(text) });
  }) as typeof document.createElement;
  try {
    open();
  } finally {
    Reflect.deleteProperty(document, "createElement");
  }
}

/** xterm.js draws a 24-bit colour with a `style` attribute, which the CSP forbids too. The nearest of the 256 has a class. */
function inPalette(codes: string): string {
  const level = (value: string): number =>
    Number(value) < 48 ? 0 : Math.max(1, Math.round((Number(value) - 55) / 40));
  return codes.replace(/\x1b\[[\d;]*m/g, (style) =>
    style.replace(
      /\b([345]8);2;(\d+);(\d+);(\d+)/g,
      (_, layer, red, green, blue) => `${layer};5;${16 + 36 * level(red) + 6 * level(green) + level(blue)}`,
    ),
  );
}
