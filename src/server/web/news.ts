import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { WebSocket } from "ws";
import type { Hosts } from "../../client/hosts.ts";
import { watchFolder } from "../../client/watch-folder.ts";
import type { Places } from "../../config/places.ts";
import type { HostStatus } from "../../protocol/requests.ts";
import { type ListingNews, NEWS_BEAT_MS } from "../../protocol/web.ts";
import { LOG_FILE } from "../../store/ids.ts";
import { orElse, storedIds } from "../../store/list.ts";
import { dropWhenSilent } from "./bridge.ts";

/** Watches are scarce, so gptme's writes are noticed only in this many of the newest conversations. */
const MOST_FOLDERS = 200;
/** The changes of this long make one piece of news. */
const GATHER_MS = 100;
const LISTED_FILES = [LOG_FILE, "config.toml"];

/** Knows when the list of conversations changes. Nothing is watched while no page listens. */
export class ListingWatch {
  readonly #places: Places;
  readonly #hosts: Hosts;
  readonly #listeners = new Set<() => void>();
  #watching: AbortController | null = null;
  #live: (() => Promise<HostStatus[]>) | null = null;
  #gathering: NodeJS.Timeout | undefined;

  constructor(places: Places, hosts: Hosts) {
    this.#places = places;
    this.#hosts = hosts;
  }

  /** The hosts that answer. A frozen host does not hold this up. */
  async liveHosts(): Promise<HostStatus[]> {
    const once = new AbortController();
    const live = this.#live ?? latestHosts(this.#hosts, () => {}, once.signal);
    return live().finally(() => once.abort());
  }

  /** Returns the way to stop the listener. */
  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    if (!this.#watching) {
      this.#watching = new AbortController();
      this.#live = latestHosts(this.#hosts, () => this.#changed(), this.#watching.signal);
      watchLogs(this.#places, () => this.#changed(), this.#watching.signal);
    }
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size > 0) return;
      this.#watching?.abort();
      this.#watching = null;
      this.#live = null;
    };
  }

  #changed(): void {
    this.#gathering ??= setTimeout(() => {
      this.#gathering = undefined;
      for (const listener of this.#listeners) listener();
    }, GATHER_MS);
  }
}

/** The page asks for the list itself, so a search runs only as often as that page lets it. */
export function sendNews(socket: WebSocket, listing: ListingWatch): void {
  const send = (news: ListingNews): void => socket.send(news);
  const stop = listing.subscribe(() => send("changed"));
  const beat = setInterval(send, NEWS_BEAT_MS, "alive");
  socket.on("close", () => {
    stop();
    clearInterval(beat);
  });
  dropWhenSilent(socket);
  send("changed");
}

/** Gives the way to read the latest report, which waits for the first. `onChange` is for the later reports. */
function latestHosts(hosts: Hosts, onChange: () => void, signal: AbortSignal): () => Promise<HostStatus[]> {
  let latest: HostStatus[] | null = null;
  const first = new Promise((resolve) => {
    signal.addEventListener("abort", resolve);
    hosts.watch((statuses) => {
      if (latest) onChange();
      latest = statuses;
      resolve(null);
    }, signal);
  });
  return () => first.then(() => latest ?? []);
}

/** For what no host reports: a conversation that is made or removed, or written by another program. */
function watchLogs(places: Places, onChange: () => void, signal: AbortSignal): void {
  /** Oldest first. */
  const folders = new Map<string, AbortController>();
  const drop = (id: string): void => {
    folders.get(id)?.abort();
    folders.delete(id);
  };
  const dropAll = (): void => [...folders.keys()].forEach(drop);
  const renew = (id: string): void => {
    const folder = join(places.logs, id);
    drop(id);
    if (!existsSync(folder)) return;
    const watching = new AbortController();
    folders.set(id, watching);
    watchFolder(folder, (name) => (name === null || LISTED_FILES.includes(name)) && onChange(), watching.signal, 0);
    [...folders.keys()].slice(0, -MOST_FOLDERS).forEach(drop);
  };
  const renewAll = (): void => {
    dropAll();
    const newest = orElse([], () => storedIds(places)).slice(0, MOST_FOLDERS);
    for (const { id } of newest.reverse()) renew(id);
    // A folder with no log yet is about to get one.
    for (const id of orElse([], () => readdirSync(places.logs))) {
      if (folders.size < MOST_FOLDERS && !folders.has(id)) renew(id);
    }
  };
  const changed = (id: string | null): void => {
    if (id === null) renewAll();
    else renew(id);
    onChange();
  };
  signal.addEventListener("abort", dropAll);
  watchFolder(places.logs, changed, signal, 1);
  renewAll();
}
