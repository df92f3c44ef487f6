import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, mkdtempSync, openSync, rmSync } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { join as joinPath } from "node:path";
import type { Environment } from "../../config/places.ts";
import { O_PATH } from "../../config/read.ts";
import { shellQuote } from "../../protocol/command-lines.ts";
import { lineChannel } from "../../protocol/lines.ts";
import { ConnectionCut, Peer } from "../../protocol/peer.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { guard, type Started, type Starter } from "../guard.ts";
import { innerPid, Offspring, type Process } from "../shell/processes.ts";
import { entryAt, type Policy } from "./area.ts";
import { explained, noSandbox } from "./availability.ts";
import { INSIDE_PROGRAM, ISOLATION, mountArguments, mountedAreas } from "./bubblewrap.ts";
import { sandboxVariables } from "./environment.ts";
import { join } from "./join.ts";
import { type Ended, type Orders, STREAM_ID_LENGTH } from "./orders.ts";
import { profileFor, SANDBOX_EXEC } from "./seatbelt.ts";

export interface SandboxOptions {
  /** bubblewrap, or sandbox-exec. */
  program: string;
  /** The built program that runs inside. */
  inside: string;
  policy: Policy;
  temporary: string;
  cache: string;
  /** With no keys in it. */
  env: Environment;
  /** A private folder for the sockets and the stand-ins. */
  scratch: string;
  /** `PATH` for what the host runs on the sandbox's behalf. */
  outerPath: string;
  links: [target: string, path: string][];
  onProxyClient(client: Socket): void;
}

/** Whatever runs inside can stop the program there, so no order waits for ever. */
const ORDER_MS = 20_000;
const MOST_CONNECTIONS = 512;
/** In the sandbox, the first process is bubblewrap's, and the second the program inside. */
const OWN_PROCESSES = 2;

/** One running sandbox, under a policy that cannot change. */
export class Sandbox {
  alive = true;
  readonly policy: Policy;
  /** Resolves once commands can start. `renewal` sets the variables that are this sandbox's own, in a shell that had another's. */
  readonly environment: Promise<{ env: Environment; renewal: string }>;
  readonly #child: ChildProcess;
  #offspring: Offspring | undefined;
  readonly #peer: Peer;
  readonly #outerPath: string;
  readonly #gone: Promise<void>;
  readonly #mounts: Set<string>;
  readonly #awaited = new Map<string, (socket: Socket | null) => void>();
  readonly #shells = new Set<number>();
  readonly #exits = new Map<string, (code: number) => void>();

  constructor({ program, inside, policy, temporary, links, onProxyClient, ...options }: SandboxOptions) {
    const scratch = mkdtempSync(joinPath(options.scratch, "s"));
    const isLinux = program !== SANDBOX_EXEC;
    const mounts = isLinux ? mountArguments(policy, temporary, scratch, inside) : [];
    const paths = ["door", "proxy"].map((name) => joinPath(scratch, name));
    const servers = [(socket: Socket) => this.#admit(socket), onProxyClient].map(
      (serve, at): Server =>
        Object.assign(createServer({ allowHalfOpen: true }, serve), { maxConnections: MOST_CONNECTIONS })
          // A connection that cannot be taken, as with no descriptor left, must not end the host.
          .on("error", () => {})
          .listen(paths[at])
          .unref(),
    );
    this.policy = policy;
    this.#outerPath = options.outerPath;
    this.#mounts = new Set(mountsOf(policy));
    // The sockets go in as descriptors, so that none shows in the sandbox's files.
    const handles = isLinux ? paths.map((path) => openSync(path, O_PATH)) : [];
    const args = isLinux
      ? [...ISOLATION, ...mounts, "--chdir", "/", process.execPath, INSIDE_PROGRAM]
      : ["-p", profileFor(policy, paths), process.execPath, inside];
    const child = spawn(program, args, {
      cwd: "/",
      env: {},
      detached: true,
      stdio: ["ignore", "ignore", "pipe", "pipe", ...handles],
    });
    for (const handle of handles) closeSync(handle);
    this.#child = child;
    this.#peer = new Peer(lineChannel(child.stdio[3] as Socket), {
      notification: (_method, ended) =>
        this.#exits.get((ended as Ended | undefined)?.output ?? "")?.(Number((ended as Ended).code)),
    });
    let complaint = "";
    child.stderr?.on("data", (bytes) => {
      complaint ||= `${bytes}`;
    });
    this.#gone = new Promise<unknown>((resolve) => child.on("close", resolve).on("error", resolve)).then(() => {
      this.alive = false;
      for (const server of servers) server.close();
      for (const arrive of this.#awaited.values()) arrive(null);
      for (const exit of this.#exits.values()) exit(137);
      rmSync(scratch, { recursive: true, force: true });
    });
    const [door = "", proxy = ""] = isLinux ? ["/proc/self/fd/4", "/proc/self/fd/5"] : paths;
    this.environment = this.order("begin", { door, proxy, links }).then(
      ({ proxyPort }) => {
        const own = sandboxVariables(options.cache, isLinux ? "/tmp" : temporary, Number(proxyPort));
        const exported = Object.entries(own).map(([name, value = ""]) => `${name}=${shellQuote(value)}`);
        return { env: { ...options.env, ...own }, renewal: `export ${exported.join(" ")}` };
      },
      async () => {
        await this.end();
        throw noSandbox(explained(complaint));
      },
    );
    this.environment.catch(() => {});
  }

  /** Whether all that a policy asks for is in force. A file that was replaced from outside has lost its mount. */
  enforces(policy: Policy): boolean {
    const writes = ({ areas }: Policy): string =>
      areas.flatMap(({ path, access }) => (access === "write" ? [path] : [])).join("\0");
    return (
      this.alive && writes(policy) === writes(this.policy) && mountsOf(policy).every((mount) => this.#mounts.has(mount))
    );
  }

  /** Whether nothing that was hidden or guarded at the start has been uncovered since. */
  holdsItsMounts(): boolean {
    return mountsOf(this.policy).every((mount) => this.#mounts.has(mount));
  }

  /** Whether a process has left the session of its shell, and so is no job. */
  hasDaemons(): boolean {
    const processes = this.alive ? this.#processes() : [];
    return processes.some(({ pid, session }) => !this.#shells.has(session) && innerPid(pid) > OWN_PROCESSES);
  }

  #processes(): Process[] {
    this.#offspring ??= new Offspring(this.#child.pid ?? 0);
    return this.#offspring.list();
  }

  readonly start: Starter = async (command, args, { cwd, env }): Promise<Started> => {
    const [output, channel] = [randomUUID(), randomUUID()];
    const arriving = Promise.all([this.#stream(output), this.#stream(channel)]);
    const exited = new Promise<number>((resolve) => this.#exits.set(output, resolve)).finally(() =>
      this.#exits.delete(output),
    );
    const { pid: inner } = await this.order("start", { command, args, cwd, env, output, channel });
    const [out, both] = await arriving;
    const pid = this.#processes().find((each) => innerPid(each.pid) === inner)?.pid;
    if (!out || !both || pid === undefined)
      throw new Refusal("unavailable", `${command} ended at once in the sandbox.`);
    const end = guard(pid, this.#outerPath);
    this.#shells.add(pid);
    void exited.then(end).then(() => this.#shells.delete(pid));
    out.on("end", () => out.end());
    return { pid, output: out, channel: both, exited, end };
  };

  /** Joins a client outside to a port inside. */
  async carry(client: Socket, port: number): Promise<void> {
    const stream = randomUUID();
    client.on("error", () => {});
    const [inner] = await Promise.all([this.#stream(stream), this.order("connect", { port, stream })]).catch(() => []);
    if (inner && !client.destroyed) join(client, inner);
    else for (const socket of [client, inner]) socket?.destroy();
  }

  async order<Name extends keyof Orders>(
    name: Name,
    order: Parameters<Orders[Name]>[0],
  ): Promise<Awaited<ReturnType<Orders[Name]>>> {
    const late = setTimeout(() => void this.end(), ORDER_MS);
    try {
      return await this.#peer.request<Awaited<ReturnType<Orders[Name]>>>(name, order);
    } catch (error) {
      throw error instanceof ConnectionCut
        ? new Refusal("unavailable", "The sandbox has ended. The next call starts another.")
        : error;
    } finally {
      clearTimeout(late);
    }
  }

  /** Ends every process in the sandbox. */
  end(): Promise<void> {
    this.alive = false;
    this.#child.kill("SIGKILL");
    return this.#gone;
  }

  #stream(id: string): Promise<Socket | null> {
    const late = setTimeout(() => this.#awaited.get(id)?.(null), ORDER_MS).unref();
    return new Promise<Socket | null>((resolve) => this.#awaited.set(id, resolve)).finally(() => {
      clearTimeout(late);
      this.#awaited.delete(id);
    });
  }

  #admit(socket: Socket): void {
    const readId = (): void => {
      const id = socket.read(STREAM_ID_LENGTH);
      if (id === null) return;
      socket.off("readable", readId);
      const arrive = this.#awaited.get(`${id}`);
      if (arrive) arrive(socket);
      else socket.destroy();
    };
    socket.on("error", () => {}).on("readable", readId);
  }
}

function mountsOf(policy: Policy): string[] {
  const lasting = mountedAreas(policy).filter(({ volatile, own }) => !volatile && !own);
  return lasting.map(({ path, access, standIn }) => JSON.stringify([path, access, standIn, entryAt(path)?.ino]));
}
