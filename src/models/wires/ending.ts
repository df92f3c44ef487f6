import { ProviderError } from "../failure.ts";
import type { ReplySoFar } from "../reply/so-far.ts";

const DONE = /^(stop|stop_sequence|end|end_turn|eos|eos_token|completed?|tool_calls?|tool_use|function_call)$/i;
const LIMIT = /^(length|model_length|max_tokens|max_output_tokens|model_context_window_exceeded)$/i;
const BROKEN = /^(error|network_error|insufficient_system_resource)$/i;
const REFUSED = /refusal|content_filter|safety|sensitive|prohibited|recitation|blocklist/i;

/** Ends a reply for the reason that its provider gave, in the words of any wire. An unknown reason is a failure. */
export function endReply(reply: ReplySoFar, reason: unknown = "stop", ...more: unknown[]): void {
  const said = [reason, ...more].filter((piece) => typeof piece === "string" && piece !== "");
  const detail = [...new Set(said)].join(": ");
  if (reply.refusal !== "") throw new ProviderError({ fault: "declined", detail: reply.refusal });
  if (DONE.test(`${reason}`)) reply.ending ??= "done";
  else if (LIMIT.test(`${reason}`)) reply.ending ??= "limit";
  else if (REFUSED.test(`${reason}`)) throw new ProviderError({ fault: "declined", detail });
  else if (BROKEN.test(`${reason}`)) throw new ProviderError({ fault: "reported", body: { error: detail } });
  else throw new ProviderError({ fault: reply.isEmpty ? "empty" : "stopped", detail });
}
