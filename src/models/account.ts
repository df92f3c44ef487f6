import type { Lookup } from "../config/lookup.ts";
import type { Gateway, ProviderEntry } from "../config/user.ts";
import { providers } from "./providers/index.ts";
import { local } from "./providers/local.ts";
import type { Provider } from "./providers/provider.ts";

export interface ModelSources {
  lookup: Lookup;
  providers: ProviderEntry[];
  gateways?: Record<string, Gateway>;
  defaultModel?: string;
}

/** A provider as the user has set it up. */
export interface Account extends Provider {
  key: string | undefined;
  needsKey: boolean;
  /** Where the user sets each, for messages. */
  keyPlace: string;
  addressPlace: string;
  /** The address is the user's, and not the provider's own. */
  moved: boolean;
  /** Requests go to `LLM_PROXY_URL`, which wants the provider in the model's name. */
  proxied?: boolean;
  gateway: Gateway;
}

type Setting = (name: string | undefined) => string | undefined;
type Access = Omit<Account, "gateway">;

/** With `only`, those of that name in any case. */
export function accountsOf({ lookup, providers: entries, gateways = {} }: ModelSources, only?: string): Account[] {
  const isWanted = ({ name }: { name: string }): boolean => name.toLowerCase() === (only ?? name).toLowerCase();
  const setting: Setting = (name) => (name && lookup(name)?.trim()) || undefined;
  const builtIn = providers
    .filter(isWanted)
    .filter(({ name }) => !entries.some((entry) => entry.name === name))
    .map((provider) => throughProxy(builtInAccess(provider, setting), setting));
  const own = entries.filter(isWanted).map((entry) => ownAccess(entry, setting));
  return [...builtIn, ...own].map((access) => ({ ...access, gateway: gateways[access.name] ?? {} }));
}

export function accountOf(name: string, sources: ModelSources): Account | undefined {
  const accounts = accountsOf(sources, name);
  return accounts.find((account) => account.name === name) ?? accounts[0];
}

export function isConfigured({ address, key, needsKey }: Account): boolean {
  return address !== null && (key !== undefined || !needsKey);
}

function builtInAccess(provider: Provider, setting: Setting): Access {
  const { keySetting, spareKeySetting, addressSetting, apiAddress } = provider;
  const keyPlace = [keySetting, spareKeySetting].find(setting) ?? keySetting;
  const given = setting(addressSetting);
  return {
    ...provider,
    label: provider === local ? "The local server" : provider.label,
    address: given ? (apiAddress?.(given) ?? given) : provider.address,
    moved: given !== undefined,
    key: setting(keyPlace),
    needsKey: !provider.keyOptional,
    keyPlace,
    addressPlace: addressSetting ?? "your network",
  };
}

/** The addresses, keys and APIs are gptme's, since the proxy was made for it. */
function throughProxy(access: Access, setting: Setting): Access {
  const { proxyPath } = access;
  const proxy = setting("LLM_PROXY_URL")?.replace(/\/$/, "");
  if (!proxy || !proxyPath) return access;
  const key = setting("LLM_PROXY_API_KEY");
  const isChat = proxyPath === "/messages";
  return {
    ...access,
    ...(key && { key, keyPlace: "LLM_PROXY_API_KEY" }),
    address: isChat && proxy.endsWith(proxyPath) ? proxy : proxy + proxyPath,
    addressPlace: "LLM_PROXY_URL",
    api: isChat ? undefined : access.api,
    moved: true,
    proxied: true,
  };
}

function ownAccess({ name, baseUrl, apiKey, apiKeyEnv, defaultModel }: ProviderEntry, setting: Setting): Access {
  // An entry with a built-in name moves that provider to another address, where its usual key may not belong.
  const like = providers.find((provider) => provider.name === name);
  const keySetting = apiKeyEnv ?? `${name.toUpperCase().replace(/\W/g, "_")}_API_KEY`;
  const isAnothers =
    !apiKeyEnv && providers.some((provider) => provider.keySetting === keySetting && !provider.keyFollowsEntry);
  return {
    ...(like ?? { ...local, resells: true }),
    name,
    label: name,
    keySetting,
    defaultModel: defaultModel ?? like?.defaultModel ?? null,
    address: baseUrl.trim(),
    moved: true,
    key: apiKey?.trim() || (isAnothers ? undefined : setting(keySetting)),
    needsKey: apiKeyEnv !== undefined,
    keyPlace: (!apiKey && apiKeyEnv) || `api_key of the provider ${name}`,
    addressPlace: `base_url of the provider ${name}`,
  };
}
