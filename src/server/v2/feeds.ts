import type { Hosts } from "../../client/hosts.ts";
import type { Places } from "../../config/places.ts";
import { Feed } from "./feed.ts";
import type { Sessions } from "./sessions.ts";

/** The feeds of the conversations that API clients use now. */
export class Feeds {
  readonly #places: Places;
  readonly #hosts: Hosts;
  readonly #sessions: Sessions;
  readonly #open = new Map<string, { feed: Feed; users: number }>();

  constructor(places: Places, hosts: Hosts, sessions: Sessions) {
    this.#places = places;
    this.#hosts = hosts;
    this.#sessions = sessions;
  }

  /** Keeps a conversation's feed open while `work` runs. */
  async hold<Value>(id: string, work: (feed: Feed) => Promise<Value>): Promise<Value> {
    const found = this.#open.get(id);
    const entry =
      found && !found.feed.closed ? found : { feed: new Feed(this.#places, this.#hosts, id, this.#sessions), users: 0 };
    this.#open.set(id, entry);
    entry.users++;
    try {
      return await work(entry.feed);
    } finally {
      if (--entry.users === 0) {
        entry.feed.close();
        if (this.#open.get(id) === entry) this.#open.delete(id);
      }
    }
  }

  /** Runs one request at a time, each on the state that the one before it left. */
  inOrder<Value>(id: string, work: (feed: Feed) => Promise<Value>): Promise<Value> {
    return this.hold(id, (feed) => feed.inOrder(work));
  }
}
