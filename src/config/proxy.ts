import { Refusal } from "../protocol/refusal.ts";
import type { Lookup } from "./lookup.ts";

/** The proxy that the usual variables name for an address. */
export function proxyFor({ protocol, hostname, host }: URL, lookup: Lookup): string | undefined {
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
  const setting = protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const proxy = exempt ? "" : either(setting);
  if (proxy === "") return undefined;
  const url = proxy.includes("://") ? proxy : `http://${proxy}`;
  if (!/^https?:/i.test(url) || !URL.canParse(url)) {
    throw new Refusal("invalid", `${setting} is not an http or https address, such as http://proxy:3128.`);
  }
  return url;
}
