import { diagnose } from "./diagnose.ts";
import { ProviderError } from "./failure.ts";
import { exchange } from "./http.ts";
import { ModelFailure } from "./model.ts";
import type { Target } from "./wires/wire.ts";

const MOST_MODELS = 2000;

/** Reads a server's list of its models. */
export async function discover(target: Target, waitMs: number, signal: AbortSignal): Promise<string[]> {
  const { endpoint, wire } = target;
  let names: string[] | undefined;
  const whole = ({ data }: { data?: { id?: unknown }[] }): void => {
    names = (data ?? []).flatMap(({ id }) => (typeof id === "string" && /^[^\s\p{C}]{1,200}$/u.test(id) ? id : []));
  };
  const outgoing = { path: "/models", headers: wire.headers, silenceMs: waitMs, stallMs: waitMs };
  try {
    await exchange(endpoint, outgoing, { whole, event: () => false, isComplete: () => false, size: () => 0 }, signal);
    if (!names) throw new ProviderError({ fault: "unreachable", cause: "timed out", passing: true });
    return names.slice(0, MOST_MODELS);
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    const { kind, cause, advice } = diagnose(error.trouble, { ...target, name: "a list of models" });
    throw new ModelFailure(kind, kind === "notFound" ? cause : `${cause} ${advice}`.trim());
  }
}
