export interface Size {
  columns: number;
  rows: number;
}

export const LARGEST_SIZE: Size = { columns: 1000, rows: 500 };
/** Characters that a view may send at once, as in a paste. */
export const MOST_TYPED = 100_000;

/** A terminal that a view is to show. `about` says who else can read it. */
export interface TerminalInfo {
  id: string;
  name: string;
  about: string;
}

/** A whole picture of a terminal, so a view that has missed some needs only the last. */
export interface Frame {
  /** The same for the same picture. */
  id: string;
  /** Text with escape codes for its styles, which carry on from row to row. Only `paint` may put it on a screen. */
  rows: string[];
  /** From 0. */
  cursor: { column: number; row: number } | null;
  /** How many lines up in the scrollback this is. */
  back: number;
}

/** The keys that follow this command may be a password, so a view keeps them from its composer until it has the answer. */
export function asksForTerminal(command: string): boolean {
  return /^\s*\/terminal(\s|$)/i.test(command);
}
