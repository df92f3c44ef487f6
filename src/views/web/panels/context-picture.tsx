import type { ReactNode } from "react";
import { dollars, shortCount } from "../../../protocol/amounts.ts";
import { CONTEXT_PART_NAMES, CONTEXT_PARTS, type ContextUse } from "../../../protocol/state.ts";

const CELLS = 200;

export function percentUsed({ used, window }: ContextUse): number {
  return Math.round((100 * used) / window);
}

/** The window as a grid, filled by part, with what is kept free for compaction drawn hollow. */
export function ContextPicture({ context }: { context: ContextUse }): ReactNode {
  const { used, window, measured, windowKnown, parts, compactAt, largest, spent } = context;
  const filled = CONTEXT_PARTS.flatMap((part) => {
    const share = parts[part] > 0 ? Math.max(1, Math.round((CELLS * parts[part]) / window)) : 0;
    return Array<string>(Math.min(share, CELLS)).fill(part);
  });
  const cell = (_: unknown, at: number): ReactNode => (
    <i key={at} className={`part-${filled[at] ?? (at >= (CELLS * compactAt) / window ? "reserve" : "free")}`} />
  );
  const entry = (part: string, name: string, amount: string, key: string | number = part): ReactNode => (
    <li key={key}>
      <i className={`part-${part}`} />
      <span>{name}</span> <span className="muted">{amount}</span>
    </li>
  );

  return (
    <div className="context">
      <p className="context-total">
        <strong>{percentUsed(context)}%</strong> {measured ? "" : "~"}
        {shortCount(used)} of {shortCount(window)} tokens{windowKnown ? "" : " (this model's window is assumed)"}
      </p>
      <div className="context-grid" aria-hidden="true">
        {Array.from({ length: CELLS }, cell)}
      </div>
      <ul className="legend">
        {CONTEXT_PARTS.map((part) => entry(part, CONTEXT_PART_NAMES[part], `~${shortCount(parts[part])}`))}
        {entry("free", "Free", `~${shortCount(Math.max(0, window - used))}`)}
        {entry("reserve", "Compacts at", shortCount(compactAt))}
      </ul>
      {largest.length > 0 && <h3>Largest</h3>}
      <ul className="legend">
        {largest.map(({ label, part, tokens }, at) => entry(part, label, `~${shortCount(tokens)}`, at))}
      </ul>
      {context.instructionFiles.length > 0 && <h3>Instruction files</h3>}
      <ul className="instruction-files">
        {context.instructionFiles.map((file) => (
          <li key={file}>{file}</li>
        ))}
      </ul>
      <h3>Spent</h3>
      <p>
        {shortCount(spent.input)} in ({shortCount(spent.cached)} cached), {shortCount(spent.output)} out
        {spent.cost === null ? "; no price is known" : `, ${dollars(spent.cost)}`}
      </p>
      <p className="muted">~ marks an estimate.</p>
    </div>
  );
}
