import type { Conversation } from "../agent/conversation.ts";
import type { HostControls } from "../commands/command.ts";
import type { Phone } from "./notify/phone.ts";
import type { View } from "./view.ts";
import type { Views } from "./views.ts";

/** What the handlers of requests use of their host. */
export interface HostAccess extends HostControls {
  readonly conversation: Conversation;
  readonly views: Views;
  readonly phone: Phone;
  readonly closing: boolean;
  /** Has the host replaced once it is idle, if the view's build is newer. */
  compareBuild(view: View, build: number): void;
}
