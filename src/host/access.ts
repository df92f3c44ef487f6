import type { Conversation } from "../agent/conversation.ts";
import type { HostControls } from "../commands/command.ts";
import type { Moves } from "./moves.ts";
import type { Phone } from "./notify/phone.ts";
import type { View } from "./view.ts";
import type { Views } from "./views.ts";

/** What the handlers of requests use of their host. */
export interface HostAccess extends HostControls {
  readonly conversation: Conversation;
  readonly views: Views;
  readonly phone: Phone;
  readonly closing: boolean;
  /** Loaded with the first `/move`. */
  readonly moving: Moves | null;
  moves(): Promise<Moves>;
  /** Keeps the latest events from now on, and gives those after this one if it has them all. */
  eventsAfter(seq: number | undefined): string[] | null;
  /** Has the host replaced once it is idle, if the view's build is newer. */
  compareBuild(view: View, build: number): void;
}
