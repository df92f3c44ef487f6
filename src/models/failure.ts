import type { IncomingHttpHeaders } from "node:http";
import { ModelFailure } from "./model.ts";

/** What went wrong in one try, as it was seen. */
export type Trouble =
  /** An error status, or an error inside a reply that began well. */
  | { fault: "reported"; status?: number; headers?: IncomingHttpHeaders; body: unknown }
  | { fault: "unreachable"; cause: string }
  | { fault: "cut" }
  | { fault: "silent"; seconds: number }
  | { fault: "unreadable" };

export class ProviderError extends Error {
  readonly trouble: Trouble;

  constructor(trouble: Trouble) {
    super(trouble.fault === "unreachable" ? trouble.cause : `The server's reply failed: ${trouble.fault}.`);
    this.trouble = trouble;
  }
}

export function declined(): ModelFailure {
  return new ModelFailure("other", "The provider's content filter stopped the reply. Reword it, or change /model.");
}
