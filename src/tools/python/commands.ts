/**
 * The parts of a cell that may be commands or paths, one a line, for the deny rules: its strings, with those of a list
 * as one, and IPython's shell escapes. Names are left out, or a rule for `*.key` would forbid `item.key`.
 */
export function commandsIn(code: string): string {
  if (/^\s*%%(bash|sh|script|sx|system)\b/.test(code)) return code;
  const quoted = (text: string, quote: RegExp): string[] => text.split(quote).filter((_, at) => at % 2 === 1);
  const lines = code.replace(/["']\s*,\s*["']/g, " ").split("\n");
  return [
    ...quoted(code, /"""|'''/),
    ...lines.flatMap((line) => quoted(line, /["']/)),
    ...lines.flatMap((line) => /^\s*(?:\w+\s*=\s*)?[!%]+(.*)/.exec(line)?.[1] ?? []),
  ].join("\n");
}
