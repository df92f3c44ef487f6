/** 950, 1.2k, 200k, 1M. */
export function shortCount(count: number): string {
  if (count < 1000) return `${Math.round(count)}`;
  const [amount, unit] = count < 999_500 ? [count / 1000, "k"] : [count / 1_000_000, "M"];
  return `${Number(amount.toFixed(amount < 10 ? 1 : 0))}${unit}`;
}

/** 8s, 2m 05s, 1h 02m. */
export function shortDuration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const two = (amount: number): string => `${Math.floor(amount) % 60}`.padStart(2, "0");
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${two(seconds)}s`;
  return `${Math.floor(seconds / 3600)}h ${two(seconds / 60)}m`;
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

/** 1 file, 2 files, 1,200 files. */
export function counted(count: number, noun: string): string {
  // Not toLocaleString, whose first use loads Node's locale data and slows a view's first frame.
  return `${`${count}`.replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${count === 1 ? "" : "s"}`;
}
