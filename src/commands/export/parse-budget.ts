import { createContext, Script } from "node:vm";

/** Each text has time by its length, and all share a reserve. */
const TIME = { reserveMs: 2000, leastMs: 10, charactersPerMs: 2000 };

/** Gives `null` for a text that is nested too deeply for the parser, or that takes it too long. */
export type GuardedParse<Parsed> = (text: string) => Parsed | null;

/**
 * A Markdown parser, for the texts of one export. Some texts take it hours, during which the host would answer no view.
 * Only a script's time-out can stop code that never yields.
 */
export function withinBudget<Parsed>(parse: (text: string) => Parsed): GuardedParse<Parsed> {
  const script = new Script("parse(text)");
  const context = createContext({ parse });
  let reserve = TIME.reserveMs;
  return (text) => {
    const own = TIME.leastMs + text.length / TIME.charactersPerMs;
    const began = performance.now();
    context.text = text;
    try {
      return script.runInContext(context, { timeout: Math.ceil(own + reserve / 2) });
    } catch {
      return null;
    } finally {
      reserve = Math.min(TIME.reserveMs, Math.max(0, reserve + own - (performance.now() - began)));
    }
  };
}
