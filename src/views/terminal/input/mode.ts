import type { Approval } from "../../../protocol/state.ts";
import type { Key } from "../device/keyboard.ts";
import type { Dialog } from "./dialog.ts";

/** Where the conversation stands with this terminal. */
export type Phase =
  | { kind: "here" }
  /** The terminal stays usable until the browser has attached. */
  | { kind: "handingOver"; waiting: AbortController }
  | { kind: "parked"; line: ParkedLine }
  /** Keys still go to the composer, for the view that follows a restart. */
  | { kind: "ending" };

export interface ParkedLine {
  /** What has been typed there, to be taken along on waking. */
  readonly typed: { text: string };
  handle(key: Key): boolean;
  tell(news: string): void;
}

/** Who has the keys. There is always exactly one. */
export type InputMode =
  | Extract<Phase, { kind: "parked" | "ending" }>
  | { kind: "dialog"; dialog: Dialog }
  /** The approval takes the keys that answer it, and the composer the rest. */
  | { kind: "approval"; approval: Approval }
  | { kind: "composing" };

export function inputMode(phase: Phase, dialog: Dialog | undefined, approval: Approval | null): InputMode {
  if (phase.kind === "parked" || phase.kind === "ending") return phase;
  if (dialog) return { kind: "dialog", dialog };
  return approval ? { kind: "approval", approval } : { kind: "composing" };
}
