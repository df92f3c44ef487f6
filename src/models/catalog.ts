import { messageOf, Refusal } from "../protocol/refusal.ts";
import { type Account, accountOf, accountsOf, isConfigured, type ModelSources } from "./account.ts";
import { listedIds } from "./spec.ts";
import { specFor, targetOf } from "./target.ts";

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

/** What a server says of its models, or why it said nothing. */
export interface Served {
  provider: string;
  address: string | null;
  names?: string[];
  problem?: string;
}

const DISCOVERY_MS = 5000;

/** By provider, each with its default model first. `served` adds the models of the user's own servers. */
export function knownModels(sources: ModelSources, served: Served[] = []): KnownModel[] {
  return accountsOf(sources).flatMap((account) => {
    const { name: provider, defaultModel } = account;
    const own = served.find((server) => server.provider === provider)?.names;
    const names = new Set([...(defaultModel ? [defaultModel] : []), ...(own ?? listedNames(account))]);
    // OPENAI_BASE_URL also moves `openai`, to a server that may have none of OpenAI's models.
    const neighbours = own ? undefined : served.find(({ address }) => address === account.address)?.names;
    return [...names]
      .filter((name) => neighbours?.includes(name) ?? true)
      .map((name) => {
        const { contextWindow, maxOutput, vision, efforts, prices, listed } = specFor(account, name);
        const price = prices[0] ? { input: prices[0][1], output: prices[0][2] } : null;
        const facts = { contextWindow, maxOutput, vision, reasoning: listed && efforts.length > 0, price };
        return { id: `${provider}/${name}`, provider, ...facts, configured: isConfigured(account) };
      });
  });
}

/** Asks each provider that can be used, and whose models only it knows. */
export function askServers(sources: ModelSources, signal: AbortSignal): Promise<Served[]> {
  const unlisted = accountsOf(sources).filter(
    (account) =>
      isConfigured(account) && !account.hasDeployments && !account.proxied && listedNames(account).length === 0,
  );
  return Promise.all(
    unlisted.map(({ name: provider, address }) =>
      discoverModels(provider, sources, signal).then(
        (names) => ({ provider, address, names }),
        (error) => ({ provider, address, problem: messageOf(error) }),
      ),
    ),
  );
}

/** The names of the models that a server says it has. It rejects with a `ModelFailure`, also when `signal` ends the wait. */
export async function discoverModels(
  provider: string,
  sources: ModelSources,
  signal = AbortSignal.timeout(DISCOVERY_MS),
): Promise<string[]> {
  const account = accountOf(provider, sources);
  if (!account) throw new Refusal("invalid", `There is no provider named "${provider}".`);
  return (await import("./discover.ts")).discover(targetOf(account, "", sources.lookup), DISCOVERY_MS, signal);
}

function listedNames({ name }: Account): string[] {
  return listedIds().flatMap((id) => (id.startsWith(`${name}/`) ? id.slice(name.length + 1) : []));
}
