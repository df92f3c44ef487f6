import type { IncomingHttpHeaders } from "node:http";

/** What went wrong in one try, as it was seen. */
export type Trouble =
  /** An error status, or an error inside a reply that began well. */
  | { fault: "reported"; status?: number; headers?: IncomingHttpHeaders; body: unknown }
  | { fault: "unreachable"; cause: string; passing: boolean }
  | { fault: "untrusted"; cause: string }
  | { fault: "cut" }
  | { fault: "silent"; seconds: number }
  /** The connection lives, but the reply does not grow. */
  | { fault: "stalled"; seconds: number }
  /** The model or a filter would not answer. */
  | { fault: "declined"; detail: string }
  /** The reply ended with no text and no call. */
  | { fault: "empty"; detail?: string }
  /** The reply was all reasoning when it reached the output limit. */
  | { fault: "spent" }
  /** The reply ended midway, for a reason that is not known. */
  | { fault: "stopped"; detail: string }
  | { fault: "unreadable" };

export class ProviderError extends Error {
  readonly trouble: Trouble;

  constructor(trouble: Trouble) {
    super(trouble.fault === "unreachable" ? trouble.cause : `The server's reply failed: ${trouble.fault}.`);
    this.trouble = trouble;
  }
}
