import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { join } from "node:path";
import type { Site } from "../../config/site.ts";
import { build } from "../../protocol/build.ts";
import { tryJson } from "../../protocol/json.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { visible } from "../../protocol/visible.ts";
import { compare, FAR_COMMAND, type Greeting, MAKE_WAY, MARKER } from "./greeting.ts";

export interface Manner {
  /** ssh may ask for a password, or about a host key, on the terminal. */
  prompts?: boolean;
  /** Keeps off a shared connection, which may be what went silent. */
  alone?: boolean;
  /** Asks whether to install this build there. */
  mayInstall?(question: string): Promise<boolean>;
}

export interface Login {
  child: ChildProcessWithoutNullStreams;
  greeting: Greeting;
}

const UNATTENDED_MS = 20_000;
/** By then ssh is waiting for something, and what it says, such as to touch a key, is for the user. */
const SHOW_AFTER_MS = 1500;
const LEAST_NODE = [20, 19] as const;
const NO_PROGRAM = 127;

/** Runs the user's ssh, and resolves once a `segue-link` that this build can talk to has greeted. */
export async function logIn(site: Site, name: string, { prompts, alone, mayInstall }: Manner): Promise<Login> {
  const options = [
    ...["RemoteCommand=none", "ServerAliveInterval=15"],
    ...(prompts ? [] : ["BatchMode=yes"]),
    ...(alone ? ["ControlPath=none"] : []),
  ].flatMap((option) => ["-o", option]);
  // Ctrl+C is for the turn, and the interrupt has to get through.
  const deaf = ["-c", 'trap "" INT; exec ssh "$@"', "ssh"];
  const child = spawn("/bin/sh", [...deaf, "-T", ...options, "--", name, FAR_COMMAND], { env: site.env });
  const said = new Said(child, name, prompts);
  try {
    let line = await said.next();
    let greeting = tryJson(line) as Greeting | undefined;
    const age = greeting && compare(greeting);
    if (age === "newer")
      throw new Refusal(
        "conflict",
        `Segue on ${name} is ${greeting?.version}, too new for this ${build.version}. Update it here.`,
      );
    if (age === "older") {
      child.stdin.write(`${MAKE_WAY}\n`);
      line = await said.next();
    }
    if (age !== "same") {
      const state = age ? `Segue on ${name} is too old` : `Segue is missing on ${name}, or too old for this`;
      await requireConsent(name, state, line, mayInstall);
      await (await import("./install.ts")).sendBuild(site.programs, child.stdin);
      greeting = tryJson(await said.next(true)) as Greeting;
    }
    return { child, greeting: greeting as Greeting };
  } catch (error) {
    child.kill("SIGKILL");
    throw error;
  }
}

/** The same program on this machine, which does its side of a move. */
export async function startOwnLink({ programs, env }: Site): Promise<Login> {
  const child = spawn(process.execPath, [join(programs, "segue-link.cjs"), "--here"], {
    env,
    cwd: "/",
    detached: true,
  });
  return { child, greeting: JSON.parse(await new Said(child, "this machine").next()) };
}

async function requireConsent(
  name: string,
  state: string,
  node: string,
  mayInstall: Manner["mayInstall"],
): Promise<void> {
  const [major = 0, minor = 0] = node.match(/\d+/g)?.map(Number) ?? [];
  if (major < LEAST_NODE[0] || (major === LEAST_NODE[0] && minor < LEAST_NODE[1])) {
    const has = major === 0 ? "no Node" : `Node ${major}.${minor}`;
    throw new Refusal(
      "missing",
      `${state}, and that machine has ${has}. Install Node ${LEAST_NODE.join(".")} or later there.`,
    );
  }
  if (await mayInstall?.(`${state}. Install this build there, in ~/.local/share/segue?`)) return;
  throw new Refusal(
    "missing",
    `${state}. Install it there, or run "segue --on ${name}" in a terminal, which offers to.`,
  );
}

/** What a login says before the wire begins. */
class Said {
  readonly #child: Login["child"];
  readonly #name: string;
  readonly #prompts: boolean;
  readonly #ended: Promise<number | null>;
  #complaints = "";
  #isShown = false;

  constructor(child: Login["child"], name: string, prompts = false) {
    this.#child = child;
    this.#name = name;
    this.#prompts = prompts;
    this.#ended = new Promise((resolve) => child.on("close", resolve).on("error", () => resolve(NO_PROGRAM)));
    child.stdin.on("error", () => {});
    child.stdout.setEncoding("utf8");
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#complaints = (this.#complaints + text).slice(-2000);
      if (this.#isShown) process.stderr.write(visible(text.replaceAll("\r", "")));
    });
  }

  /** The rest of the next line that has the marker. */
  next(isPatient = this.#prompts): Promise<string> {
    const { stdout } = this.#child;
    let text = "";
    let timer: NodeJS.Timeout | undefined;
    return new Promise<string>((resolve, reject) => {
      const read = (more: string): void => {
        text = (text + more).slice(-100_000);
        const [, rest] = new RegExp(`${MARKER} (.*)\n`).exec(text) ?? [];
        if (rest === undefined) return;
        stdout.off("data", read).pause();
        resolve(rest);
      };
      stdout.on("data", read).resume();
      void this.#ended.then((code) => reject(this.#failure(code)));
      const late = new Refusal("unavailable", `${this.#name} did not answer within ${UNATTENDED_MS / 1000} seconds.`);
      if (!isPatient) timer = setTimeout(() => reject(late), UNATTENDED_MS);
      else if (this.#prompts) timer = setTimeout(() => this.#show(), SHOW_AFTER_MS);
    }).finally(() => {
      clearTimeout(timer);
      this.#isShown = false;
    });
  }

  #show(): void {
    this.#isShown = true;
    process.stderr.write(visible(this.#complaints.replaceAll("\r", "")));
  }

  #failure(code: number | null): Refusal {
    const cause = this.#complaints.trim().split(/\r?\n/).at(-1) || "it gave no reason";
    if (code === NO_PROGRAM && /ssh: (command )?not found/.test(cause))
      return new Refusal("missing", `There is no ssh on PATH to reach ${this.#name} with. Install OpenSSH's client.`);
    if (/Permission denied \(|Host key verification failed|authentication failures/.test(cause))
      return new Refusal("denied", `ssh could not log in to ${this.#name}: ${cause} Try "ssh ${this.#name}".`);
    const what = code === 255 || code === null ? "ssh could not reach" : "Segue did not start on";
    return new Refusal("unavailable", `${what} ${this.#name}: ${cause}`);
  }
}
