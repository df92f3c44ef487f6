import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { RUN_SCRIPT } from "../guard.ts";
import { oneLine } from "../text.ts";

export interface Process {
  pid: number;
  parent: number;
  /** Without /proc, the process group. */
  session: number;
}

interface Forks {
  count: number;
  lastPid: number;
}

/** Far fewer than there are PIDs. */
const FEW_FORKS = 5000;

/** The live processes that `leader` started, also those whose parent has gone. Parents come before their children. */
export function startedBy(leader: number): Process[] {
  return new Offspring(leader).list();
}

/** `startedBy`, for one who asks often. A process cannot become one of them later, so the others are read only once. */
export class Offspring {
  readonly #leader: number;
  readonly #countForks: () => Forks | null;
  #last: { forks: Forks; strangers: Set<number> } | null = null;

  constructor(leader: number, countForks: () => Forks | null = forksSoFar) {
    this.#leader = leader;
    this.#countForks = countForks;
  }

  list(): Process[] {
    const leader = this.#leader;
    const forks = this.#countForks();
    const pids = existsSync("/proc/self/stat") ? readdirSync("/proc").map(Number).filter(Boolean) : null;
    const table = pids?.flatMap((pid) => (this.#isStranger(pid, forks) ? [] : fromProc(`${pid}`))) ?? fromPs();
    const all = table.filter(({ pid }) => pid !== leader);
    const members = all.filter(({ parent, session }) => session === leader || parent === leader);
    const found = withDescendants(roots(members), all);
    this.#last = forks && { forks, strangers: new Set(pids) };
    for (const { pid } of found) this.#last?.strangers.delete(pid);
    return found;
  }

  /** PIDs are given out in a circle, so those of the stretch since the last look may be new processes' now. */
  #isStranger(pid: number, now: Forks | null): boolean {
    if (!now || !this.#last?.strangers.has(pid)) return false;
    const then = this.#last.forks;
    const mayHaveCircled = now.lastPid < then.lastPid || now.count - then.count > FEW_FORKS;
    return !mayHaveCircled && (pid <= then.lastPid || pid > now.lastPid);
  }
}

/** Those whose parent is not among them. */
export function roots(processes: Process[]): Process[] {
  const pids = new Set(processes.map(({ pid }) => pid));
  return processes.filter(({ parent }) => !pids.has(parent));
}

export function withDescendants(ancestors: Process[], all: Process[]): Process[] {
  const children = new Map<number, Process[]>(all.map(({ parent }) => [parent, []]));
  for (const each of all) children.get(each.parent)?.push(each);
  const found = new Set(ancestors);
  for (const { pid } of found) for (const child of children.get(pid) ?? []) found.add(child);
  return [...found];
}

export function isRunning(pid: number): boolean {
  return existsSync("/proc/self/stat") ? fromProc(`${pid}`).length > 0 : signal(pid, 0);
}

/** The number by which a process knows itself, which in the sandbox is not the host's number for it. */
export function innerPid(pid: number): number {
  try {
    return Number(/^NSpid:.*\t(\d+)$/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? pid);
  } catch {
    return pid;
  }
}

/** Whether a shell is reading the output of a `$(…)`. Without /proc, whether its command has one. */
export function awaitsSubstitution(shell: number, command: string): boolean {
  if (!existsSync("/proc/self/stat")) return /\$\((?!\()|`/.test(command);
  // A substitution's pipe gets the lowest free descriptor. Those of `<(…)` and of the driver are high.
  return [3, 4, 5, 6, 7, 8, 9].some((descriptor) => {
    try {
      return readlinkSync(`/proc/${shell}/fd/${descriptor}`).startsWith("pipe:");
    } catch {
      return false;
    }
  });
}

/** A process's command line, on one line. */
export function commandOf(pid: number): string {
  try {
    const words = existsSync("/proc/self/stat")
      ? readFileSync(`/proc/${pid}/cmdline`, "utf8")
      : execFileSync("/bin/ps", ["-o", "command=", "-p", `${pid}`], { encoding: "utf8" });
    return words.includes(RUN_SCRIPT) ? "(a subshell)" : oneLine(words.replaceAll("\0", " "));
  } catch {
    return "(a process)";
  }
}

/** False if the process is gone, or is not ours to signal. */
export function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

/** `null` where the system does not say, or only pretends to. */
function forksSoFar(): Forks | null {
  try {
    const count = Number(/^processes (\d+)/m.exec(readFileSync("/proc/stat", "utf8"))?.[1]);
    const lastPid = Number(readFileSync("/proc/loadavg", "utf8").split(" ")[4]);
    return count > 0 && lastPid > 0 ? { count, lastPid } : null;
  } catch {
    return null;
  }
}

function fromPs(): Process[] {
  return execFileSync("/bin/ps", ["-A", "-o", "pid=", "-o", "state=", "-o", "ppid=", "-o", "pgid="], {
    encoding: "utf8",
  })
    .split("\n")
    .flatMap((line) => ifAlive(line.trim().split(/\s+/)));
}

function fromProc(pid: string): Process[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [state, parent, , session] = stat.slice(stat.lastIndexOf(")") + 2).split(" ", 4);
    return ifAlive([pid, state, parent, session]);
  } catch {
    return [];
  }
}

function ifAlive([pid, state, parent, session]: (string | undefined)[]): Process[] {
  if (!state || state.startsWith("Z")) return [];
  return [{ pid: Number(pid), parent: Number(parent), session: Number(session) }];
}
