import { Refusal } from "../protocol/refusal.ts";
import { accountOf, accountsOf, endpointOf, isConfigured, type ModelSources } from "./endpoint.ts";
import { listedIds, specOf } from "./spec.ts";

export interface KnownModel {
  id: string;
  provider: string;
  contextWindow: number;
  maxOutput: number;
  vision: boolean;
  reasoning: boolean;
  /** Dollars a million tokens. */
  price: { input: number; output: number } | null;
  /** The model's provider has a key and an address. */
  configured: boolean;
}

const DISCOVERY_MS = 5000;

/** By provider, each with its default model first. */
export function knownModels(sources: ModelSources): KnownModel[] {
  const listed = listedIds();
  return accountsOf(sources).flatMap((account) => {
    const { name: provider, defaultModel } = account;
    const first = defaultModel ? [`${provider}/${defaultModel}`] : [];
    const ids = new Set([...first, ...listed.filter((id) => id.startsWith(`${provider}/`))]);
    return [...ids].map((id) => {
      const { contextWindow, maxOutput, vision, efforts, prices, listed } = specOf(id);
      const price = prices[0] ? { input: prices[0][1], output: prices[0][2] } : null;
      const reasoning = listed && efforts.length > 0;
      return { id, provider, contextWindow, maxOutput, vision, reasoning, price, configured: isConfigured(account) };
    });
  });
}

/** The names of the models that a server says it has. */
export async function discoverModels(provider: string, sources: ModelSources): Promise<string[]> {
  const account = accountOf(provider, sources);
  if (!account) throw new Refusal("invalid", `There is no provider named "${provider}".`);
  const endpoint = endpointOf(account, sources.lookup);
  const headers = account.wire("", endpoint.address).headers(endpoint.key);
  const { exchange } = await import("./http.ts");
  const names: string[] = [];
  const whole = (body: { data?: { id?: unknown }[] }): void => {
    for (const { id } of body.data ?? []) if (typeof id === "string") names.push(id);
  };
  const listener = { whole, event: () => false, isComplete: () => false };
  await exchange(
    endpoint,
    { path: "/models", headers, silenceMs: DISCOVERY_MS },
    listener,
    AbortSignal.timeout(DISCOVERY_MS),
  );
  return names;
}
