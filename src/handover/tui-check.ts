import type { Environment } from "../config/places.ts";
import { messageOf } from "../protocol/refusal.ts";

/** Why the TUI cannot run here, if it cannot. A launch and a switch give the same words. */
export function tuiObstacle(env: Environment): string | null {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    const stream = process.stdin.isTTY ? "output" : "input";
    return `The TUI needs a terminal, and standard ${stream} is not one. Use the CLI, segue, in a pipe.`;
  }
  if (env.TERM === "dumb") {
    return "The TUI cannot draw on this terminal (TERM=dumb). Set TERM to its real type, or use the CLI, segue.";
  }
  return null;
}

export function tuiLoadFailure(error: unknown): string {
  return `The TUI's code failed to load: ${messageOf(error)}. Install Segue again, or use the CLI, segue.`;
}
