import { writeSync } from "node:fs";
import { json } from "node:stream/consumers";
import { openConversation } from "../agent/open.ts";
import { type Environment, findPlaces } from "../config/places.ts";
import { isRefusal, messageOf } from "../protocol/refusal.ts";
import type { HostLaunch, HostStartFailure } from "../protocol/requests.ts";
import { Host } from "./host.ts";
import { Listener } from "./listener.ts";

export interface StartedHost {
  host: Host;
  /** Ends a host that runs in a script's process. Views that joined it meanwhile start one of their own. */
  finish(): Promise<void>;
}

export async function startHost(launch: HostLaunch, env: Environment): Promise<StartedHost | HostStartFailure> {
  const places = findPlaces(env);
  const listener = new Listener(places, launch.conversation);
  try {
    const host = new Host(await openConversation(places, env, launch), launch, listener);
    await listener.listen((socket) => host.accept(socket));
    const finish = async (): Promise<void> => {
      const joined = host.conversation.state.views.some(({ kind }) => kind !== "script");
      await host.close({ reason: joined ? "restart" : "exit" });
      await host.ended;
    };
    return { host, finish };
  } catch (error) {
    listener.removeRecord();
    if (!isRefusal(error)) console.error(error);
    return { kind: isRefusal(error) ? error.kind : "storage", message: messageOf(error) };
  }
}

/** The host as a process of its own. It reads its launch from standard input, and answers with one line. */
export async function runDetached(): Promise<number> {
  const started = await startHost((await json(process.stdin)) as HostLaunch, process.env);
  try {
    writeSync(1, `${JSON.stringify("host" in started ? null : started)}\n`);
  } catch {
    // The view that started it has gone.
  }
  if (!("host" in started)) return 1;
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => started.host.close({ reason: "stop" }));
  process.on("SIGHUP", () => {});
  // One stray promise must not take a conversation down with it.
  process.on("unhandledRejection", (error) => console.error(error));
  await started.host.ended;
  return 0;
}
