/** Milliseconds that only go forward. The first use of `performance` would load nine of Node's modules. */
export function uptimeMs(): number {
  return process.uptime() * 1000;
}
