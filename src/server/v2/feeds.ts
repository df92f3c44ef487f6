import type { Site } from "../../client/site.ts";
import { Feed } from "./feed.ts";
import type { Sessions } from "./sessions.ts";

/** The feeds of the conversations that API clients use now. */
export class Feeds {
  readonly #site: Site;
  readonly #sessions: Sessions;
  readonly #open = new Map<string, { feed: Feed; users: number }>();

  constructor(site: Site, sessions: Sessions) {
    this.#site = site;
    this.#sessions = sessions;
  }

  /** Keeps a conversation's feed open while `work` runs. */
  async hold<Value>(id: string, work: (feed: Feed) => Promise<Value>): Promise<Value> {
    const found = this.#open.get(id);
    const entry = found && !found.feed.closed ? found : { feed: new Feed(this.#site, id, this.#sessions), users: 0 };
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
