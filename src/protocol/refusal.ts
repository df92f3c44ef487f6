export type RefusalKind =
  /** A wrong flag, value, name or config. */
  | "invalid"
  /** No such conversation, message or approval. */
  | "missing"
  /** The name is taken, a turn is in the way, or the subject is no longer as its sender saw it. */
  | "conflict"
  /** Past a stated limit. */
  | "tooLarge"
  /** Another program holds the conversation's lock. */
  | "locked"
  /** The credential was not accepted. */
  | "denied"
  /** The disk would not read or write. */
  | "storage"
  /** Something else does not answer; a later try may work. */
  | "unavailable";

/** An expected failure. The message names the cause and the next step, and is shown with no stack trace. */
export class Refusal extends Error {
  readonly kind: RefusalKind;

  constructor(kind: RefusalKind, message: string) {
    super(message);
    this.kind = kind;
  }
}

/** With no kinds given, any refusal counts. */
export function isRefusal(error: unknown, ...kinds: RefusalKind[]): error is Refusal {
  return error instanceof Refusal && (kinds.length === 0 || kinds.includes(error.kind));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
