import type { Outbox } from "../connection/outbox.ts";
import type { Server } from "../connection/server.ts";
import type { Attention } from "./attention.ts";
import type { Router } from "./router.ts";

/** What lasts as long as the page. */
export interface Page {
  server: Server;
  outbox: Outbox;
  router: Router;
  attention: Attention;
}
