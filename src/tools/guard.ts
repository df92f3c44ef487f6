import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import type { Duplex, Readable } from "node:stream";
import type { Environment } from "../config/places.ts";
import { exitCodeOf } from "./exit-code.ts";

/** A script goes to bash in the environment. On the command line, any `pkill -f` of one of its words would hit it. */
export const RUN_SCRIPT = 'eval "$SEGUE_SCRIPT"';

/**
 * Waits for its input to close, as it does however the host ends. Then it ends the session that $leader leads,
 * and all that descends from it: TERM at once, and KILL for what is left after about a second.
 * Without /proc it knows the process group, not the session.
 */
const WATCHDOG = `
trap '' TERM
read -r _
SECONDS=0
list() {
  if [ ! -r /proc/self/stat ]; then ps -A -o pid= -o state= -o ppid= -o pgid=; return; fi
  for file in /proc/[0-9]*/stat; do
    read -r line < "$file" || continue
    set -- \${line##*) }
    echo "\${line%% *} $1 $2 $4"
  done
}
known=" "
for ((round = 0; round < 30; round++)); do
  table=$(list) alive= before=
  until [ "$known" = "$before" ]; do
    before=$known alive=
    while read -r pid state parent session; do
      [[ $state != Z* && ($session == "$leader" || $known == *" $pid "* || $known == *" $parent "*) ]] || continue
      alive="$alive $pid"
      [[ $known == *" $pid "* ]] || known="$known$pid "
    done < <(echo "$table")
  done
  [ -n "$alive" ] || break
  if ((round == 0)); then kill -TERM -- "-$leader" $alive; elif ((SECONDS > 1 || round > 15)); then kill -KILL -- "-$leader" $alive; fi
  ((round == 0)) || sleep 0.05
done
`;

export interface Guarded {
  child: ChildProcess;
  /** Ends the process and all that it started. It happens by itself when the process or the host ends. */
  end(): Promise<void>;
}

/** A program whose descriptor 3 is a channel both ways, on this machine or in the sandbox. */
export interface Started {
  /** As the host sees it. */
  pid: number;
  output: Readable;
  channel: Duplex;
  exited: Promise<number>;
  /** Ends the process and all that it started. */
  end(): Promise<void>;
}

export type Starter = (command: string, args: string[], options: { cwd: string; env: Environment }) => Promise<Started>;

export const startUnconfined: Starter = async (command, args, options) => {
  const { child, end } = spawnGuarded(command, args, { ...options, stdio: ["ignore", "pipe", "ignore", "pipe"] });
  const exited = new Promise<number>((resolve) =>
    child.on("exit", (status, name) => resolve(exitCodeOf(status, name))),
  );
  await once(child, "spawn");
  return { pid: child.pid ?? 0, output: child.stdout as Readable, channel: child.stdio[3] as Duplex, exited, end };
};

/** Starts a program in a session of its own, so with no controlling terminal, and ties its life to the host's. */
export function spawnGuarded(command: string, args: string[], options: SpawnOptions): Guarded {
  const child = spawn(command, args, { ...options, detached: true });
  if (child.pid === undefined) return { child, end: async () => {} };
  const sweep = guard(child.pid, options.env?.PATH);
  const end = async (): Promise<void> => {
    await sweep();
    child.kill("SIGKILL");
  };
  child.on("exit", end);
  return { child, end };
}

/** Ends a process's session when the function that it returns is called, or when the host ends. */
export function guard(leader: number, path = ""): () => Promise<void> {
  const watchdog = spawn("bash", ["--norc", "-c", RUN_SCRIPT, "segue-watchdog"], {
    cwd: "/",
    env: { PATH: `/usr/bin:/bin:${path}`, SEGUE_SCRIPT: WATCHDOG, leader: `${leader}` },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  const swept = new Promise<void>((resolve) => watchdog.on("exit", () => resolve()).on("error", () => resolve()));
  return async () => {
    watchdog.stdin.destroy();
    await swept;
  };
}
