import type { ReactNode } from "react";

const PIECE = 4000;

/** Long text in pieces of whole lines, so that the browser lays out only the last one again as it grows. */
export function PlainText({ text }: { text: string }): ReactNode {
  const pieces: ReactNode[] = [];
  for (let start = 0; start < text.length; ) {
    const end = text.indexOf("\n", start + PIECE) + 1 || text.length;
    pieces.push(
      <span className="piece" key={start}>
        {text.slice(start, end)}
      </span>,
    );
    start = end;
  }
  return pieces;
}
