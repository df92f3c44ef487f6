import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { hashOfName } from "./hash.ts";
import { canonical, child } from "./paths.ts";
import { openPrivateFolder, userTemporaryFolder } from "./private-folder.ts";
import { writing } from "./write.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** Where gptme keeps things, and where Segue's processes find each other. */
export interface Places {
  home: string;
  data: string;
  logs: string;
  /** The folder of `config.toml` and `config.local.toml`. */
  config: string;
  /** Sockets and records of the processes that serve this logs folder. Use it through `openRuntime`. */
  readonly runtime: string;
}

export function findPlaces(env: Environment): Places {
  const home = env.HOME || homedir();
  const data = dataFolder(env, home);
  const logs = env.GPTME_LOGS_HOME ? resolve(expandHome(env.GPTME_LOGS_HOME, home)) : join(data, "logs");
  const logsHash = hashOfName(canonical(logs));
  return {
    home,
    data,
    logs,
    config: join(home, ".config", "gptme"),
    // Found anew each time: after a sweep of /tmp, another user may take the name that this process began with.
    get runtime(): string {
      return child(userTemporaryFolder(), logsHash);
    },
  };
}

/** Makes the runtime folder if need be, and checks that no other user can reach into it. */
export function openRuntime({ runtime }: Places): string {
  return writing(runtime, () => openPrivateFolder(runtime));
}

/** A host's files. The names are short because a socket path past about 100 bytes is silently cut. */
export function hostFiles(places: Places, conversation: string): Record<"socket" | "carry" | "log" | "held", string> {
  const stem = child(openRuntime(places), hashOfName(conversation));
  return { socket: `${stem}.sock`, carry: `${stem}.carry`, log: `${stem}.log`, held: `${stem}.held` };
}

/** Holds `{pid, conversation}` from before a host tries the lock until it ends. */
export function hostRecordFile(places: Places, pid: number): string {
  return child(openRuntime(places), `${pid}.host.json`);
}

export function expandHome(path: string, home: string): string {
  return path === "~" || path.startsWith("~/") ? home + path.slice(1) : path;
}

export function abbreviateHome(path: string, home: string): string {
  return path === home || path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

function dataFolder(env: Environment, home: string): string {
  if (env.XDG_DATA_HOME) return resolve(env.XDG_DATA_HOME, "gptme");
  const usual = join(home, ".local", "share", "gptme");
  return process.platform === "darwin" && !existsSync(usual)
    ? join(home, "Library", "Application Support", "gptme")
    : usual;
}
