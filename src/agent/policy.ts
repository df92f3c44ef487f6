import type { Permissions } from "../protocol/permissions.ts";
import { isConfined } from "../protocol/permissions.ts";
import type { TurnOptions } from "../protocol/requests.ts";
import type { PreparedCall } from "../tools/tool.ts";

/** On whose word a turn's calls run. */
export interface Authority {
  /** `command` is the user's own `!command`. A `script` has no one to answer a question. */
  origin: "prompt" | "command" | "script";
  /** How many more calls the turn's sender has approved in advance. */
  allowance: number;
}

export type Verdict = { kind: "run"; spendsAllowance: boolean } | { kind: "ask" } | { kind: "refuse"; reason: string };

/**
 * The one approval policy. A call that a deny rule or the sandbox forbids does not get this far: its tool refuses it.
 * What a sender approved in advance does not reach past the sandbox.
 */
export function judge(
  call: Pick<PreparedCall, "harmless" | "confined" | "isCoveredBy">,
  { mode, grants }: Permissions,
  { origin, allowance }: Authority,
): Verdict {
  const isFree = origin === "command" || mode === "auto" || call.harmless || call.confined || call.isCoveredBy(grants);
  if (isFree || (allowance > 0 && !isConfined(mode))) return { kind: "run", spendsAllowance: !isFree };
  return origin === "script"
    ? { kind: "refuse", reason: "it needs an approval, and no one is there to give one" }
    : { kind: "ask" };
}

export function authorityOf({ scripted, autoApprove = 0 }: TurnOptions): Authority {
  const allowance = autoApprove === true ? Number.POSITIVE_INFINITY : Number(autoApprove);
  return { origin: scripted ? "script" : "prompt", allowance };
}

/**
 * The authority under which a turn goes on once another view has put a prompt into it: what one sender approved in
 * advance was not for that prompt. `null` when the prompt must wait for a turn of its own, since the sender has
 * approved the whole turn and is not there to be asked.
 */
export function afterSteering({ origin, allowance }: Authority): Authority | null {
  return origin === "prompt" && allowance < Number.POSITIVE_INFINITY ? { origin, allowance: 0 } : null;
}
