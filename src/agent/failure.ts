import { type FailureKind, ModelFailure } from "../models/model.ts";
import type { Message } from "../protocol/message.ts";
import { isRefusal, messageOf } from "../protocol/refusal.ts";
import type { TurnEnding } from "../protocol/state.ts";
import type { Journal } from "./journal.ts";
import { isPrompt } from "./prompt-message.ts";

const FAILURES: Partial<Record<FailureKind, { exitCode: number; errorClass: string }>> = {
  auth: { exitCode: 76, errorClass: "auth_error" },
  notFound: { exitCode: 77, errorClass: "model_unavailable" },
  rateLimit: { exitCode: 75, errorClass: "rate_limit" },
};

const PROMPT_KEPT = "\nYour prompt is kept; /retry sends it again.";

/** Tells every view why a turn failed, and gives the turn's ending. */
export function endInFailure(journal: Journal, error: unknown, scripted = false): TurnEnding {
  const message = messageOf(error);
  const known = error instanceof ModelFailure ? FAILURES[error.kind] : undefined;
  const exitCode = known?.exitCode ?? (isRefusal(error, "invalid") ? 2 : 1);
  if (!(error instanceof ModelFailure) && !isRefusal(error)) console.error(error);
  if (scripted && known) {
    // gptme leaves this line for the script that reads the log.
    const metadata = { error: true, error_class: known.errorClass, exit_code: exitCode };
    reportingErrors(journal, () => journal.record({ role: "system", content: `error: ${known.errorClass}`, metadata }));
  }
  journal.notice("error", `${message}${retryHint(journal.latest)}`);
  return { kind: "failed", message, exitCode };
}

/** Whether the log ends in a prompt whose turn failed in this host before any of an answer had come. */
export function hasKeptPrompt({ latest, messages, state }: Journal): boolean {
  const wasKept = state.notices.some(({ after, text }) => after === messages.length && text.endsWith(PROMPT_KEPT));
  return wasKept && latest !== undefined && isPrompt(latest);
}

/** For work that no request waits for. */
export function reportingErrors(journal: Journal, work: () => void): void {
  try {
    work();
  } catch (error) {
    journal.notice("error", messageOf(error));
  }
}

/** None after a whole reply, where /retry would do the turn again, or after a `!command`, which it does not run. */
function retryHint(last: Message | undefined): string {
  if (!last || last.metadata?.segue?.result?.byUser) return "";
  if (last.role === "user") return isPrompt(last) ? PROMPT_KEPT : "";
  return last.role === "assistant" && !last.metadata?.segue?.cut ? "" : "\n/retry goes on from here.";
}
