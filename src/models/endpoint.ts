import type { Lookup } from "../config/lookup.ts";
import type { ProviderEntry } from "../config/user.ts";
import { Refusal } from "../protocol/refusal.ts";
import { providers } from "./providers/index.ts";
import { local } from "./providers/local.ts";
import type { Provider } from "./providers/provider.ts";
import type { Endpoint } from "./wires/wire.ts";

export interface ModelSources {
  lookup: Lookup;
  providers: ProviderEntry[];
  defaultModel?: string;
}

/** A provider as the user has set it up. */
export interface Account extends Provider {
  key: string | undefined;
  needsKey: boolean;
  /** Where the user sets each, for messages. */
  keyPlace: string;
  addressPlace: string;
}

export function accountsOf({ lookup, providers: entries }: ModelSources): Account[] {
  const setting = (name: string | null | undefined): string | undefined => (name && lookup(name)?.trim()) || undefined;
  const builtIn = providers
    .filter(({ name }) => !entries.some((entry) => entry.name === name))
    .map((provider) => ({
      ...provider,
      label: provider === local ? "The local server" : provider.label,
      address: setting(provider.addressSetting) ?? provider.address,
      key: setting(provider.keySetting),
      needsKey: !provider.keyOptional,
      keyPlace: provider.keySetting,
      addressPlace: provider.addressSetting ?? "your network",
    }));
  const own = entries.map(({ name, baseUrl, apiKey, apiKeyEnv, defaultModel }) => {
    // An entry with a built-in name moves that provider to another address, where its usual key may not belong.
    const like = providers.find((provider) => provider.name === name);
    const keySetting = apiKeyEnv ?? `${name.toUpperCase().replace(/\W/g, "_")}_API_KEY`;
    const isAnothers = !apiKeyEnv && providers.some((provider) => provider.keySetting === keySetting);
    return {
      ...(like ?? local),
      name,
      label: name,
      keySetting,
      defaultModel: defaultModel ?? like?.defaultModel ?? null,
      address: baseUrl.trim(),
      key: apiKey?.trim() || setting(isAnothers ? null : keySetting),
      needsKey: apiKeyEnv !== undefined,
      keyPlace: (!apiKey && apiKeyEnv) || `api_key of the provider ${name}`,
      addressPlace: `base_url of the provider ${name}`,
    };
  });
  return [...builtIn, ...own];
}

export function accountOf(name: string, sources: ModelSources): Account | undefined {
  const accounts = accountsOf(sources);
  const inAnyCase = (account: Account): boolean => account.name.toLowerCase() === name.toLowerCase();
  return accounts.find((account) => account.name === name) ?? accounts.find(inAnyCase);
}

export function isConfigured({ address, key, needsKey }: Account): boolean {
  return address !== null && (key !== undefined || !needsKey);
}

export function endpointOf(account: Account, lookup: Lookup): Endpoint {
  const { name, label, key, keyPlace, addressPlace } = account;
  if (account.needsKey && !key) throw new Refusal("invalid", `${label} needs a key. Set ${keyPlace}, or run /setup.`);
  if (key && /[^\x20-\x7e]/.test(key)) {
    throw new Refusal("invalid", `${keyPlace} holds a line break or another character that no key has. Copy it again.`);
  }
  const example = "such as http://localhost:11434/v1";
  if (account.address === null) {
    throw new Refusal(
      "invalid",
      `${name}/… needs the server's address. Set ${addressPlace}, ${example}, or run /setup.`,
    );
  }
  const address = URL.canParse(account.address) ? new URL(account.address) : null;
  if (!address || !/^https?:$/.test(address.protocol)) {
    throw new Refusal("invalid", `${addressPlace} is not an http or https address, ${example}.`);
  }
  address.pathname = address.pathname.replace(/(\/chat\/completions)?\/?$/, "") || "/v1";
  return { label, address, key, keyPlace, addressPlace, proxy: proxyFor(address, lookup) };
}

function proxyFor({ protocol, hostname, host }: URL, lookup: Lookup): string | undefined {
  const either = (name: string): string => (lookup(name.toLowerCase()) || lookup(name) || "").trim();
  const exempt = [
    "localhost",
    "127.0.0.1",
    "[::1]",
    ...either("NO_PROXY")
      .toLowerCase()
      .split(/[\s,]+/),
  ]
    .map((entry) => entry.replace(/^\*?\./, ""))
    .some((entry) => entry === "*" || entry === host || (entry !== "" && `.${hostname}`.endsWith(`.${entry}`)));
  const proxy = protocol === "https:" && !exempt ? either("HTTPS_PROXY") : "";
  if (proxy === "") return undefined;
  const url = proxy.includes("://") ? proxy : `http://${proxy}`;
  if (!/^https?:/i.test(url) || !URL.canParse(url)) {
    throw new Refusal("invalid", "HTTPS_PROXY is not an http or https address, such as http://proxy:3128.");
  }
  return url;
}
