import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { readAttachment } from "../client/attachment.ts";
import { chooseConversation } from "../client/choice.ts";
import { listConversations } from "../client/conversations.ts";
import type { LinkCalls } from "../client/far/calls.ts";
import { greeting, MAKE_WAY, MARKER } from "../client/far/greeting.ts";
import type { MoveCalls } from "../client/far/move-calls.ts";
import { Wire } from "../client/far/wire.ts";
import { LocalHosts } from "../client/local/hosts.ts";
import { isInside } from "../config/paths.ts";
import { expandHome } from "../config/places.ts";
import type { Site } from "../config/site.ts";
import type { LineChannel } from "../protocol/lines.ts";
import { Moved } from "../protocol/machines.ts";
import { Peer } from "../protocol/peer.ts";
import { Refusal } from "../protocol/refusal.ts";
import { readStage } from "../store/departure.ts";
import { relay } from "./relay.ts";

/** A laptop that was closed says nothing, and its view must not stay attached. */
const PATIENCE_SECONDS = 20;

interface MoveSide {
  calls: MoveCalls;
  /** Clears away what a move that has ended, or was cut off, no longer needs. */
  end(): Promise<void>;
}

type Answering<Table extends { [Name in keyof Table]: (params: never) => unknown }> = {
  [Name in keyof Table]: (
    ...params: Parameters<Table[Name]>
  ) => ReturnType<Table[Name]> | Promise<ReturnType<Table[Name]>>;
};

/** `segue-link`: serves this machine's hosts on standard input and output, until the other end goes. */
export async function serveLink(site: Site, isFar: boolean, loadMoves: () => Promise<MoveSide>): Promise<number> {
  const { stdin, stdout } = process;
  let moves: Promise<MoveSide> | undefined;
  const moveCall = async (name: string, params: unknown): Promise<unknown> => {
    moves ??= loadMoves();
    try {
      return await callIn((await moves).calls, name, params);
    } catch (error) {
      // Moves are in another bundle, which has a Refusal class of its own.
      const { kind, message } = error as Partial<Refusal>;
      throw kind && message ? new Refusal(kind, message) : error;
    }
  };
  stdout.write(`\n${MARKER} ${JSON.stringify(greeting(site.places.home))}\n`);
  const code = await new Promise<number>((end) => {
    const patience = isFar ? PATIENCE_SECONDS : Number.POSITIVE_INFINITY;
    const wire = new Wire(stdin, stdout, { patience, onCut: () => end(0) });
    stdin.once("data", (text) => `${text}`.startsWith(MAKE_WAY) && end(1));
    const calls = linkCalls(site, wire, moveCall);
    new Peer(wire.channel(0), {
      request: (name, params) =>
        name.startsWith("move/") ? moveCall(name.slice(5), params) : callIn(calls, name, params),
    });
  });
  await (await moves)?.end();
  return code;
}

function callIn(calls: object, name: string, params: unknown): unknown {
  if (!Object.hasOwn(calls, name))
    throw new Refusal("invalid", `This segue-link does not know ${name}. Update Segue there.`);
  return (calls as Record<string, (params: unknown) => unknown>)[name]?.(params);
}

function linkCalls(site: Site, wire: Wire, moveCall: (name: string, params: unknown) => unknown): Answering<LinkCalls> {
  const { places } = site;
  const hosts = new LocalHosts(site, { source: "terminal" });
  return {
    async dial({ channel, launch, mode, move, on }) {
      const { conversation } = launch;
      const [view, gone] = [wire.channel(channel), new AbortController()];
      let host: LineChannel | undefined;
      let toHost = (_text: string): void => {};
      view.listen(
        (text) => toHost(text),
        () => {
          gone.abort();
          host?.close();
        },
      );
      try {
        if (move && readStage(places, conversation)?.move === move) await moveCall("finish", { conversation, move });
        host = await hosts.dial(launch, mode, gone.signal);
      } catch (error) {
        if (error instanceof Moved) return error.departure;
        throw error;
      }
      if (gone.signal.aborted) host.close();
      toHost = relay(view, host, process.stdout, site, on);
      return null;
    },
    watch({ channel }) {
      const [view, gone] = [wire.channel(channel), new AbortController()];
      view.listen(
        () => {},
        () => gone.abort(),
      );
      hosts.watch((statuses) => view.send(JSON.stringify(statuses)), gone.signal);
      return null;
    },
    list: (options) => hosts.list(options),
    stop: ({ conversation, reason }) => hosts.stop(conversation, reason),
    conversations: (query) => listConversations(places, query),
    choose: (choice) => chooseConversation(places, choice),
    resolve: ({ path, home }) => resolveFromAfar(path, home, places.home),
    async attachment({ conversation, message, file }) {
      const { bytes, name } = await readAttachment(places, conversation, message, file);
      return { base64: bytes.toString("base64"), name };
    },
  };
}

/** The user's shell has already made their own home of a `~`. */
function resolveFromAfar(path: string, theirHome: string, home: string): string {
  const asTyped = resolve(home, expandHome(path, home));
  return existsSync(asTyped) || !isInside(theirHome, asTyped) ? asTyped : join(home, relative(theirHome, asTyped));
}
