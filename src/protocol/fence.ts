/** Text in a Markdown fence that it cannot close. */
export function fenced(info: string, text: string, leastTicks = 3): string {
  let ticks = leastTicks;
  for (const [run] of text.matchAll(/`{3,}/g)) ticks = Math.max(ticks, run.length + 1);
  const fence = "`".repeat(ticks);
  return `${fence}${info}\n${text === "" ? "" : `${text}\n`}${fence}`;
}
