/** The start of a text, never cut inside a surrogate pair. */
export function startOf(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

/** At most `length` long, with an ellipsis if it is cut. */
export function shortened(text: string, length: number): string {
  return text.length <= length ? text : `${startOf(text, length - 1)}…`;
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
