// biome-ignore lint/style/noRestrictedImports: the launch comes down a pipe from the view, and a stream is slower to start
import { closeSync, openSync, readFileSync, writeSync } from "node:fs";
import { openConversation } from "../agent/open.ts";
import { socketChannel } from "../client/local/socket-channel.ts";
import { findPlaces } from "../config/places.ts";
import type { Site } from "../config/site.ts";
import type { LineChannel } from "../protocol/lines.ts";
import { isRefusal, messageOf } from "../protocol/refusal.ts";
import type { HostLaunch, HostStartFailure } from "../protocol/requests.ts";
import { needs } from "../protocol/views.ts";
import { channelPair } from "./channel-pair.ts";
import { refuseCrashLoop } from "./crashes.ts";
import { watchFor } from "./folder-watch.ts";
import { Host } from "./host.ts";
import { Listener } from "./listener.ts";

export interface StartedHost {
  host: Host;
  /** For a view in the same process. */
  connect(): LineChannel;
  finish(cutShort: AbortSignal): Promise<void>;
}

export async function startHost(
  launch: HostLaunch,
  { env, programs }: Pick<Site, "env" | "programs">,
): Promise<StartedHost | HostStartFailure> {
  const places = findPlaces(env);
  const listener = new Listener(places, launch.conversation, watchFor(launch));
  listener.writeRecord();
  try {
    refuseCrashLoop(places, launch);
    const host = new Host(await openConversation({ places, env, programs, cwd: launch.cwd }, launch), launch, listener);
    await listener.listen((socket) => host.accept(socketChannel(socket), socket));
    const connect = (): LineChannel => {
      const [views, hosts] = channelPair();
      host.accept(hosts);
      return views;
    };
    return { host, connect, finish: (cutShort) => finish(host, cutShort) };
  } catch (error) {
    listener.removeRecord();
    if (!isRefusal(error)) console.error(error);
    return { kind: isRefusal(error) ? error.kind : "storage", message: messageOf(error) };
  }
}

/**
 * Ends a host that runs in a script's process, between two turns. Scripts that joined it cannot outlast it, so it
 * waits for them unless it is cut short. Other views start a host of their own.
 */
function finish(host: Host, cutShort: AbortSignal): Promise<void> {
  const { journal, turns } = host.conversation;
  const closeIfFree = (): void => {
    if (cutShort.aborted) turns.interrupt();
    const { views } = journal.state;
    const people = views.filter((view) => !needs(view, "everyEvent"));
    if (host.closing || turns.busy || (people.length < views.length && !cutShort.aborted)) return;
    host.close({ reason: people.length > 0 ? "restart" : "exit" }).catch(console.error);
  };
  journal.subscribe(closeIfFree);
  cutShort.addEventListener("abort", closeIfFree);
  closeIfFree();
  return host.ended;
}

/** The host as a process of its own. It reads its launch from standard input, and answers with one line. */
export async function runDetached(programs: string, onLaunch: () => void): Promise<number> {
  const text = readFileSync(0, "utf8");
  // The view that started a spare has ended without needing it.
  if (text === "") return 0;
  const launch: HostLaunch = JSON.parse(text);
  onLaunch();
  if (launch.errorLog) {
    // A new descriptor is the lowest free one, and so takes the place of standard error.
    closeSync(2);
    openSync(launch.errorLog, "a", 0o600);
  }
  const started = await startHost(launch, { env: process.env, programs });
  try {
    writeSync(1, `${JSON.stringify("host" in started ? null : started)}\n`);
  } catch {
    // The view that started this host has gone.
  }
  if (!("host" in started)) return 1;
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => started.host.close({ reason: "stop" }));
  process.on("SIGHUP", () => {});
  // One stray promise must not take a conversation down with it.
  process.on("unhandledRejection", (error) => console.error(error));
  await started.host.ended;
  return 0;
}
