import type { Conversation } from "../../agent/conversation.ts";
import type { PresenceSign } from "../../protocol/presence.ts";
import type { Method } from "../../protocol/requests.ts";
import type { Closing } from "../../protocol/state.ts";
import type { View } from "../view.ts";
import type { Views } from "../views.ts";
import type { Notifier } from "./notifier.ts";

type News = (notifier: Notifier) => void;

/** Passes on to the notifier, in order, what happens in a host. The notifier is loaded once `notify_url` is set. */
export class Phone {
  readonly #conversation: Conversation;
  readonly #views: Views;
  #notifier: Promise<Notifier> | undefined;
  /** A turn reads the config again, so `notify_url` can appear just after the request that began the turn. */
  #lastRequest: News | undefined;

  constructor(conversation: Conversation, views: Views) {
    this.#conversation = conversation;
    this.#views = views;
    conversation.journal.subscribe((event) => this.#tell((notifier) => notifier.follow(event)));
  }

  /** Call with each request of a view, before it is carried out. */
  heard(view: View, method: Method, { id }: { id?: string }): void {
    const news: News = (notifier) => notifier.heard(view, method, { id });
    this.#tell(news);
    this.#lastRequest = news;
  }

  notePresence(view: View, sign: PresenceSign): void {
    this.#tell((notifier) => notifier.notePresence(view, sign));
  }

  async flush(closing: Closing): Promise<void> {
    (await this.#notifier)?.flush(closing);
  }

  /** Resolves when no notification is on its way. */
  async sent(): Promise<void> {
    await (await this.#notifier)?.sent;
  }

  #tell(news: News): void {
    if (!this.#notifier && this.#conversation.config.current.user.segue.notifyUrl) {
      this.#notifier = import("./send.ts").then(({ postingNotifier }) =>
        postingNotifier(this.#conversation, this.#views),
      );
      void this.#notifier.then(this.#lastRequest);
    }
    void this.#notifier?.then(news);
  }
}
