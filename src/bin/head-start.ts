import type { SpareHost } from "../client/local/spare.ts";

// What a launcher can tell from a command line before the flags are read. A "no" only costs time.

const TAKES_NO_VALUE = /^(-[yrv]|--(no-confirm|resume|verbose|stdin|worktree|no-stream))$/;

/** Whether this command line of `segue` surely has the flag `-n`, and not a value or a prompt that looks like it. */
export function isSurelyScript(argv: string[]): boolean {
  const at = argv.findIndex((word) => word === "-n" || word === "--non-interactive");
  const before = argv[at - 1] ?? "";
  return at >= 0 && !argv.slice(0, at).includes("--") && (!before.startsWith("-") || TAKES_NO_VALUE.test(before));
}

/** Starts a host's process if an interface is likely to open on this machine. A first word may be a subcommand. */
export async function spareHostFor(argv: string[], programs: string): Promise<SpareHost | undefined> {
  const needsNone = /^[a-z]+$/.test(argv[0] ?? "") || argv.some((word) => /^(-h$|--help|--version|--on\b)/.test(word));
  // A restarted view has a mark in its environment that no host may inherit.
  if (needsNone || process.send || !process.getBuiltinModule("node:tty").isatty(0)) return undefined;
  return new (await import("../client/local/spare.ts")).SpareHost(programs, process.env);
}
