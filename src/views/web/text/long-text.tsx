import { type ReactNode, useContext, useState } from "react";
import { PlainText } from "./plain-text.tsx";
import { Sought } from "./sought.ts";

/** Plain text of which only the start shows until the rest is asked for. */
export function LongText({ text, lines }: { text: string; lines: number }): ReactNode {
  const [whole, setWhole] = useState(false);
  const start = text
    .slice(0, lines * 200)
    .split("\n", lines)
    .join("\n");
  const sought = useContext(Sought);
  if (sought && !whole && !start.toLowerCase().includes(sought) && text.toLowerCase().includes(sought)) setWhole(true);
  if (start.length >= text.trimEnd().length) return <PlainText text={start} />;
  return (
    <>
      <PlainText text={whole ? text : start} />
      <button type="button" className="text-button" aria-expanded={whole} onClick={() => setWhole(!whole)}>
        {whole ? "Show less" : "Show all"}
      </button>
    </>
  );
}
