import { isHostAllowed, isLocalName, parseAllowHosts } from "../../config/allow-hosts.ts";
import { describeRule } from "../../config/rules.ts";
import { isConfined, NETWORK } from "../../protocol/permissions.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { Clearance } from "../grant.ts";
import type { Limits } from "../limits.ts";

/** The tool name under which an allow rule for hosts stands among the grants. */
export const HOST_GRANT = "host";

/** What a grant names. Each port of this machine is another program, so there the port counts. */
export function hostOf({ hostname, port, protocol }: URL): string {
  const name = hostname.replace(/\.$/, "");
  return isLocalName(hostname) ? `${name}:${port || (protocol === "https:" ? 443 : 80)}` : name;
}

/** Refuses a host that a deny rule names, or that is not on the conversation's list. */
export function requireAllowedHost({ hostname }: URL, limits: Limits, subject = hostname): void {
  const rule = limits
    .rules()
    .find(({ effect, kind, pattern }) => effect === "deny" && kind === "hosts" && namesHost(pattern, hostname));
  if (rule) throw new Refusal("denied", `${subject} is forbidden by the user's rule "${describeRule(rule)}".`);
  const list = limits.allowHosts();
  if (isHostAllowed(hostname, list)) return;
  const allowed = list?.join(", ") || "none";
  throw new Refusal(
    "denied",
    `${subject} is not on the allowed hosts (${allowed}). The user sets them with --allow-hosts.`,
  );
}

/** How the policy sees a connection to an allowed host. Under confinement, the user's list is leave enough. */
export function hostClearance(url: URL, limits: Limits): Clearance {
  const host = hostOf(url);
  return {
    harmless: false,
    confined: isConfined(limits.mode()) && limits.allowHosts() !== null,
    grant: { tool: NETWORK, prefix: host },
    isCoveredBy: (grants) =>
      grants.some(
        ({ tool, prefix = "" }) =>
          (tool === NETWORK && prefix === host) || (tool === HOST_GRANT && namesHost(prefix, url.hostname)),
      ),
  };
}

function namesHost(pattern: string, hostname: string): boolean {
  return pattern === "*" || isHostAllowed(hostname, parseAllowHosts(pattern));
}
