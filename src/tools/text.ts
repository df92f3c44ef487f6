/** A code block whose fence is longer than any run of backticks inside it. */
export function fenced(tag: string, text: string, shortest = 3): string {
  let length = shortest;
  for (const [run] of text.matchAll(/`{3,}/g)) length = Math.max(length, run.length + 1);
  const fence = "`".repeat(length);
  return `${fence}${tag}\n${text}${text.endsWith("\n") ? "" : "\n"}${fence}`;
}

/** The start of a text, never cut inside a surrogate pair. */
export function startOf(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

export function endOf(text: string, length: number): string {
  return text.length <= length ? text : text.slice(-length).replace(/^[\udc00-\udfff]/, "");
}

export function oneLine(text: string): string {
  const whole = text.trim();
  const first = startOf(whole.split("\n", 1)[0] ?? "", 200);
  return first === whole ? first : `${first} …`;
}

export function inMegabytes(bytes: number): string {
  return `${bytes / 1024 / 1024} MB`;
}
