import { CommanderError } from "commander";
import { isRefusal, messageOf } from "../protocol/refusal.ts";
import { visible } from "../protocol/visible.ts";

/** Says what went wrong, in one message, and gives gptme's exit code for it. */
export function reportFailure(error: unknown, verbose: boolean): number {
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const trace = verbose && error instanceof Error && !isRefusal(error) ? error.stack : undefined;
  process.stderr.write(`${visible(trace ?? messageOf(error))}\n`);
  return isRefusal(error, "invalid", "missing", "tooLarge") ? 2 : 1;
}
