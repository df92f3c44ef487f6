import { constants } from "node:os";
import type { Launch } from "../../client/hosts.ts";
import { LocalHosts } from "../../client/local/hosts.ts";
import { FollowingHosts } from "../../client/machines.ts";
import { openLink } from "../../client/open.ts";
import type { Site } from "../../config/site.ts";
import type { ScriptStart } from "../../handover/launch.ts";
import type { LaunchPrompt } from "../../handover/terminal.ts";
import { tuiObstacle } from "../../handover/tui-check.ts";
import { newId } from "../../protocol/id.ts";
import type { LineChannel } from "../../protocol/lines.ts";
import type { Link, LinkUpdate } from "../../protocol/link.ts";
import { isCommand } from "../../protocol/outcome.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { HostLaunch, HostStartFailure } from "../../protocol/requests.ts";
import type { QueuedPrompt, TurnEnding } from "../../protocol/state.ts";
import { hostEnded, unlessGivenUp } from "./lost-host.ts";
import { answerPrinter, jsonPrinter, type Printer, textPrinter, warn } from "./printers.ts";

/** A host in this process, so that ending the script ends the work. */
interface OwnHost {
  connect(): LineChannel;
  finish(cutShort: AbortSignal): Promise<void>;
}

export type StartOwnHost = (launch: HostLaunch, site: Site) => Promise<OwnHost | HostStartFailure>;

const PRINTERS = { text: textPrinter, json: jsonPrinter, answer: answerPrinter };
const INTERRUPTED = 128 + constants.signals.SIGINT;

/** A `-n` run: a view that sends its prompts one after another, and prints their turns. */
export async function runScript(start: ScriptStart, startOwnHost: StartOwnHost): Promise<number> {
  const own: OwnHost[] = [];
  const startHost = async (launch: HostLaunch): Promise<HostStartFailure | LineChannel> => {
    const started = await startOwnHost(launch, start.site);
    if (!("finish" in started)) return started;
    own.push(started);
    return started.connect();
  };
  const cutShort = new AbortController();
  const { site } = start;
  const hosts = new FollowingHosts(
    start.machines,
    new LocalHosts(site, { source: "script", startHost }),
    start.flags.on,
  );
  const open = (launch: Launch): Promise<Link> => openLink({ site, hosts }, launch, "script");
  const finishOwn = async (): Promise<void> => {
    for (const host of own.splice(0)) await host.finish(cutShort.signal);
  };
  try {
    const link = await open(start.launch);
    start.machines.manner = {};
    abortOnSignals(cutShort);
    const openNext = (conversation: string): Promise<Link> =>
      finishOwn().then(() => open({ conversation, expect: "existing" }));
    return await new Script(start, hosts, link, openNext, cutShort.signal).run();
  } finally {
    await finishOwn();
  }
}

/** The reason is the exit code. The same signal again ends the process at once. */
function abortOnSignals(cutShort: AbortController): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.once(signal, () => cutShort.abort(128 + constants.signals[signal]));
  }
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", () => cutShort.abort(128 + constants.signals.SIGPIPE));
  }
}

class Script {
  readonly #start: ScriptStart;
  readonly #hosts: FollowingHosts;
  readonly #printer: Printer;
  readonly #cutShort: AbortSignal;
  readonly #openNext: (conversation: string) => Promise<Link>;
  #link: Link;
  /** The prompt under way. */
  #id = "";
  /** The last prompt or command of this script that got a turn. */
  #begunId = "";
  #exitCode: number | null = null;

  constructor(
    start: ScriptStart,
    hosts: FollowingHosts,
    link: Link,
    openNext: (conversation: string) => Promise<Link>,
    cutShort: AbortSignal,
  ) {
    cutShort.addEventListener("abort", () => this.#abandon(cutShort.reason));
    this.#cutShort = cutShort;
    this.#openNext = openNext;
    this.#start = start;
    this.#hosts = hosts;
    this.#link = link;
    this.#printer = PRINTERS[start.flags.outputFormat ?? "text"]();
  }

  async run(): Promise<number> {
    try {
      await this.#unlessFrozen(this.#link.request("view/greet", {}));
      for (const { level, text } of this.#link.state.notices) if (level === "warning") warn(text);
      for (const prompt of this.#start.prompts) {
        if (this.#exitCode !== null) break;
        await this.#unlessFrozen(this.#send(prompt));
      }
      return this.#exitCode || (this.#printer.finish?.() ?? 0);
    } finally {
      this.#link.close();
    }
  }

  async #unlessFrozen(work: Promise<unknown>): Promise<void> {
    const message = await unlessGivenUp(work, this.#link, this.#cutShort);
    if (message === null) return;
    warn(message);
    // A host that wakes reads these right after the prompt, which would otherwise run with no one watching.
    void this.#link.request("turn/interrupt", { turn: this.#id }).catch(() => {});
    this.#abandon(1);
  }

  async #send({ text, piped }: LaunchPrompt): Promise<void> {
    const link = this.#link;
    const id = newId();
    this.#id = id;
    const ended = this.#follow(link, id);
    const { approvals: mode, maxSteps, maxCost } = this.#start.flags;
    const turn = { scripted: true, autoApprove: mode === undefined, mode, maxSteps, maxCost };
    const files = link.machine
      ? await (await import("../../client/dropped-files.ts")).uploadDropped(link, text, warn)
      : undefined;
    const { output = [], action } = await link.submit(text, { id, piped, files, turn });
    for (const item of output) this.#printer.output(item);

    if (!isCommand(text) || this.#begunId === id || inQueue(link, id)) this.#end(await ended);
    else if (action?.type === "leave") this.#exitCode ??= 0;
    else if (action?.type === "open") await this.#moveTo(action.conversation);
    else if (action?.type === "move") await (await import("./move.ts")).move(this.#hosts, link, action.order, mode);
    else if (action?.type === "switch") {
      const obstacle = action.target === "tui" ? tuiObstacle(this.#start.site.env) : null;
      throw new Refusal("unavailable", obstacle ?? "A -n run has no interface to switch from.");
    }
  }

  async #moveTo(conversation: string): Promise<void> {
    this.#link.close();
    this.#link = await this.#openNext(conversation);
  }

  /** Prints the turn `id` and no other, and resolves with how it ended. */
  #follow(link: Link, id: string): Promise<TurnEnding> {
    let [wasQueued, wasCut] = [false, false];
    const lost = (message: string): TurnEnding => ({ kind: "failed", message, exitCode: 1 });
    const endingOf = (update: LinkUpdate): TurnEnding | null => {
      if (update.type === "turn/ended" && update.id === id) return update.ending;
      const [isLive, hasBegun] = [link.status.kind === "live", this.#begunId === id];
      wasCut ||= !isLive;
      // The link takes a prompt that no host has answered to the next one, which runs it unless it has it already.
      if (!hasBegun && link.pending.some(({ method }) => method === "input/submit")) return null;
      // A far host sends again what a cut has lost. A snapshot means that it could not.
      if (link.machine && link.status.kind === "reconnecting" && !link.state.closed) return null;
      const queued = hasBegun ? undefined : inQueue(link, id);
      if (update.type === "link/snapshot" && link.machine && !queued)
        return lost(`The turn on ${link.machine.name} could not be followed to its end.`);
      if (!isLive) return lost(hostEnded(link, this.#start.site.places));
      if (queued?.held) {
        void dropFromQueue(link, id).catch(() => {});
        return lost("The turn before this prompt did not finish, so it was not sent.");
      }
      wasQueued ||= queued !== undefined;
      if (hasBegun || queued) return null;
      if (wasQueued) return lost("Another view took the prompt out of the queue.");
      return wasCut ? lost(hostEnded(link, this.#start.site.places)) : null;
    };
    return new Promise((resolve) => {
      const stop = link.subscribe((update) => {
        if (link.state.turn?.id === id) {
          const isNews = this.#begunId !== id;
          this.#begunId = id;
          // A signal may have come while the prompt was on its way.
          if (isNews && this.#exitCode !== null) this.#abandon(this.#exitCode);
          this.#printer.update(update, link.state);
        }
        const ending = endingOf(update);
        if (!ending) return;
        stop();
        resolve(ending);
      });
    });
  }

  #end(ending: TurnEnding): void {
    if (this.#exitCode !== null) return;
    if (ending.kind === "interrupted") this.#exitCode = INTERRUPTED;
    if (ending.kind !== "failed") return;
    warn(ending.message);
    this.#exitCode = ending.exitCode;
  }

  #abandon(exitCode: number): void {
    this.#exitCode ??= exitCode;
    const link = this.#link;
    const mine = link.state.turn?.id === this.#id;
    void (mine ? link.interrupt() : dropFromQueue(link, this.#id)).catch(() => {});
  }
}

function inQueue({ state }: Link, id: string): QueuedPrompt | undefined {
  return state.queue.prompts.find((prompt) => prompt.id === id);
}

/** A prompt that is still on its way is there by the time that the request is. */
function dropFromQueue(link: Link, id: string): Promise<unknown> {
  const queued = inQueue(link, id);
  return link.request("queue/drop", { prompt: { id, revision: queued?.revision ?? 0 } });
}
