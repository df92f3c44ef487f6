import { memo, type ReactNode, useContext, useMemo, useState } from "react";
import { counted } from "../../../protocol/amounts.ts";
import { type DiffLine, diffLines } from "../../../protocol/diff-lines.ts";
import { exact } from "../../../protocol/visible.ts";
import { Sought } from "./sought.ts";

const LINES_AT_ONCE = 500;
const SIGNS = { added: "+", removed: "-", context: " " };

export const Diff = memo(function Diff({ diff }: { diff: string }): ReactNode {
  const lines = useMemo(() => diffLines(diff), [diff]);
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const sought = useContext(Sought);
  const match = sought ? lines.findIndex((line) => "text" in line && line.text.toLowerCase().includes(sought)) : -1;
  if (match >= shown) setShown(match + LINES_AT_ONCE);
  return (
    <div className="diff">
      {lines.slice(0, shown).map(drawLine)}
      {lines.length > shown && (
        <button type="button" className="text-button" onClick={() => setShown(shown * 4)}>
          Show more ({counted(lines.length - shown, "line")} left)
        </button>
      )}
    </div>
  );
});

function drawLine(line: DiffLine, at: number): ReactNode {
  if (line.kind === "gap" || line.kind === "note") {
    return (
      <div key={at} className="diff-note">
        {line.kind === "gap" ? "⋯" : exact(line.text)}
      </div>
    );
  }
  return (
    <div key={at} className={`diff-line diff-${line.kind}`}>
      <span className="diff-number">{line.number}</span>
      <span className="diff-sign">{SIGNS[line.kind]}</span>
      <span>{exact(line.text)}</span>
    </div>
  );
}
