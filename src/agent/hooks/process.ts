import { finished } from "node:stream/promises";
import { setTimeout as delay } from "node:timers/promises";
import type { Environment } from "../../config/places.ts";
import { RUN_SCRIPT, type Starter } from "../../tools/guard.ts";
import { UNATTENDED } from "../../tools/shell/environment.ts";

/**
 * Waits for a first line, so that nothing runs before its watchdog does. Node's pipes are sockets, on which
 * `/dev/stdin` and `/dev/stderr` fail, so a `cat` puts a real pipe on each. The one for standard error ignores the
 * TERM that sweeps up after a hook, and so delivers its last words.
 */
const LAUNCHER = `set +o posix
read -r -u 3 _ || exit
trap '' TERM
exec 2> >(exec cat 3<&-)
trap - TERM
exec >/dev/null
exec < <(exec cat <&3 2>/dev/null) 3<&-
exec "$BASH" --norc -c '${RUN_SCRIPT}' bash`;

/** A daemon that left the hook's session can hold its pipe open for ever. */
const LAST_WORDS_MS = 500;

export interface HookProcess {
  command: string;
  cwd: string;
  env: Environment;
  input: string;
  stop: AbortSignal;
  onStderr(bytes: Buffer): void;
}

/** Gives the exit code, or `null` if it was stopped. Either way, all that the command started has ended. */
export async function runProcess(start: Starter, hook: HookProcess): Promise<number | null> {
  const { command, cwd, input, stop, onStderr } = hook;
  const env = { ...hook.env, ...UNATTENDED, PWD: cwd, SEGUE_SCRIPT: command };
  const { output, channel, exited, end } = await start("bash", ["--norc", "-c", LAUNCHER], { cwd, env });
  const drained = finished(output.on("data", onStderr), { writable: false }).catch(() => {});
  // A hook need not read its input.
  channel.on("error", () => {}).resume();
  channel.end(stop.aborted ? "" : `\n${input}\n`);

  let onStop = (): void => {};
  const code = await new Promise<number | null>((resolve) => {
    onStop = () => resolve(null);
    stop.addEventListener("abort", onStop);
    if (stop.aborted) onStop();
    void exited.then(resolve);
  });
  stop.removeEventListener("abort", onStop);
  await end();
  await Promise.race([drained, delay(LAST_WORDS_MS, null, { ref: false })]);
  for (const stream of [output, channel]) stream.destroy();
  return code;
}
