import * as z from "zod/mini";
import type { Permissions } from "./permissions.ts";

/** What `/move` has its view do. `machine` is `null` for the view's own, and `folder` is as it was typed. */
export interface MoveOrder {
  move: string;
  machine: string | null;
  folder?: string;
  /** Nothing is asked. */
  yes: boolean;
}

const text = z.string();
const move = text;

/** What the program that makes a move asks of the source's host. All but `begin` must come on the same connection. */
export const moveStep = z.lazy(() =>
  z.discriminatedUnion("step", [
    /** Gives `Permissions`. */
    z.object({ step: z.literal("begin"), move }),
    /** Shows progress in every view. */
    z.object({ step: z.literal("show"), move, text }),
    z.object({ step: z.literal("tell"), move, text }),
    /** Asks the view that gave the command. Gives a boolean. */
    z.object({ step: z.literal("confirm"), move, text, yes: text }),
    /** Waits for the next step's start, and from then on lets nothing change. Gives `Held`. */
    z.object({ step: z.literal("hold"), move }),
    /** The commit point. The host ends. */
    z.object({
      step: z.literal("commit"),
      move,
      to: z.object({ id: text, hostname: text, ssh: z.nullable(text) }),
      left: text,
      folder: text,
    }),
    /** `problem` is for every view to see. */
    z.object({ step: z.literal("abandon"), move, problem: z.optional(text) }),
  ]),
);

export type MoveStep = z.infer<typeof moveStep>;

/** The live state that travels, beyond what the conversation's folder has. */
export interface Held {
  permissions: Permissions;
  /** The turn that goes on. */
  turn: string | null;
  /** The queued prompts that do not wait for the user. */
  due: { id: string; steer?: boolean }[];
}
