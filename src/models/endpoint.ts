import type { Lookup } from "../config/lookup.ts";
import { proxyFor } from "../config/proxy.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { Account } from "./account.ts";
import { bearer, type Endpoint } from "./wires/wire.ts";

const UNPRINTABLE = /[^\x20-\x7e]/;

/** Checks an account's key, address and headers. */
export function endpointOf(account: Account, lookup: Lookup): Endpoint {
  const { name, label, key, keyPlace, addressPlace } = account;
  if (account.needsKey && !key) throw new Refusal("invalid", `${label} needs a key. Set ${keyPlace}, or run /setup.`);
  if (key && UNPRINTABLE.test(key)) {
    throw new Refusal("invalid", `${keyPlace} holds a line break or another character that no key has. Copy it again.`);
  }
  const example = `such as ${account.hasDeployments ? "https://NAME.openai.azure.com" : "http://localhost:11434/v1"}`;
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
  address.pathname = address.pathname.replace(/(\/chat\/completions|\/responses)?\/?$/, "") || "/v1";
  const gatewayPlace = `[plugin.segue.providers.${name}]`;
  const added = addedHeaders(account, gatewayPlace);
  const headers = { ...keyHeaders(account), ...added };
  return {
    label,
    address,
    key,
    headers,
    keyPlace,
    addressPlace,
    gatewayPlace,
    proxy: address.protocol === "https:" ? proxyFor(address, lookup) : undefined,
  };
}

function keyHeaders({ key, keyPlace, keyHeaders: own, gateway }: Account): Record<string, string> {
  if (!key) return {};
  // Gateways to the Messages API differ in which of the two they read.
  return own?.(key, keyPlace) ?? { ...bearer(key), ...(gateway.api === "messages" && { "x-api-key": key }) };
}

function addedHeaders({ gateway }: Account, place: string): Record<string, string> {
  const entries = Object.entries(gateway.headers ?? {});
  const [unfit] = entries.find(([name, value]) => !/^[\w.-]+$/.test(name) || UNPRINTABLE.test(value.trim())) ?? [];
  if (unfit !== undefined) {
    throw new Refusal("invalid", `The header "${unfit}" in ${place} has a character that no header can. Remove it.`);
  }
  return Object.fromEntries(entries.map(([name, value]) => [name.toLowerCase(), value.trim()]));
}
