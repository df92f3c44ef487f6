import * as z from "zod/mini";

// Apart from seen.ts, so that a view does not load the library.

export const logSeen = z.object({ revision: z.string(), last: z.nullable(z.string()) });
export const queuedSeen = z.object({ id: z.string(), revision: z.int() });

/** A command's subject is known only to the host, so a command carries all that it could act on. */
export const allSeen = z.object({
  log: logSeen,
  turn: z.nullable(z.string()),
  queue: z.array(queuedSeen),
  grants: z.array(z.object({ tool: z.string(), prefix: z.optional(z.string()) })),
  parkings: z.array(z.string()),
  /** When the command was given, by the host's clock. */
  at: z.number(),
});
