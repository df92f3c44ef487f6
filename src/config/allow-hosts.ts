import { domainToASCII } from "node:url";
import { Refusal } from "../protocol/refusal.ts";

/** A comma-separated list of host names. An empty one allows none. */
export function parseAllowHosts(text: string, where = "the allowed hosts"): string[] {
  const entries = text.split(",").map((entry) => entry.trim());
  return entries.filter((entry) => entry !== "").map((entry) => parseHost(entry, where));
}

/** `*.x.com` covers the subdomains of x.com, but not x.com. `null` allows every host. */
export function isHostAllowed(hostname: string, list: string[] | null): boolean {
  const host = hostname.toLowerCase().replace(/\.$/, "");
  return list?.some((entry) => (entry.startsWith("*.") ? host.endsWith(entry.slice(1)) : host === entry)) ?? true;
}

function parseHost(entry: string, where: string): string {
  const wildcard = entry.startsWith("*.") ? "*." : "";
  const name = entry.slice(wildcard.length).replace(/\.$/, "");
  const host = /^[\da-f]*:[\da-f]*:[\da-f:]*$/i.test(name) ? `[${name}]` : name;
  // domainToASCII cuts a name at these, or decodes them, where it should refuse.
  const ascii = /[/\\@?#%\s]/.test(host) ? "" : domainToASCII(host);
  if (ascii.split(".").every((label) => /^([\w-]+|\[[\da-f:]+\])$/.test(label))) return wildcard + ascii;
  const cure =
    entry === "*" ? "Leave the list unset to allow all." : "Give names such as example.com or *.example.com.";
  throw new Refusal("invalid", `"${entry}" in ${where} is not a host name. ${cure}`);
}

/** Whether a URL's host name says by itself that it is this machine. */
export function isLocalName(hostname: string): boolean {
  return /^((.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:(7f[\da-f]{2}|0):[\da-f]+\])$/.test(
    hostname,
  );
}
