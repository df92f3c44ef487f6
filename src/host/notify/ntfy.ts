import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { build } from "../../protocol/build.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { visible } from "../../protocol/visible.ts";

export interface Notification {
  title: string;
  text: string;
  /** Opened by a tap. */
  link?: string;
}

const LONGEST_TITLE = 60;
const PATIENCE_MS = 10_000;
const CAUSES: Record<string, string> = {
  ABORT_ERR: "it did not answer in time",
  ECONNREFUSED: "connection refused",
  ECONNRESET: "the connection was cut",
  ENOTFOUND: "no such host",
  EAI_AGAIN: "its name cannot be looked up",
  EPROTO: "it does not speak https",
};

/** Posts once, as ntfy takes it. The address is a secret, so no failure quotes it, Node's message or the answer. */
export async function publish(
  url: URL,
  { title, text, link }: Notification,
  { proxy, patienceMs = PATIENCE_MS }: { proxy?: string; patienceMs?: number } = {},
): Promise<void> {
  const { request } = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const signal = AbortSignal.timeout(patienceMs);
  const agent = proxy ? new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, { signal }) : false;
  const headers = {
    "content-type": "text/plain; charset=utf-8",
    "user-agent": `segue/${build.version}`,
    title: headerText(shortened(title)),
    ...(link && { click: link }),
  };
  let response: IncomingMessage;
  try {
    // Node sends the address's user name and password as Basic authorization.
    const outgoing = request(url, { method: "POST", headers, agent, signal }).on("error", () => {});
    [response] = await once(outgoing.end(text), "response", { signal });
  } catch (error) {
    if (error instanceof URIError) throw new Refusal("invalid", "Write a % in the password of notify_url as %25.");
    const { code = "no reason given" } = error as NodeJS.ErrnoException;
    const cure = `Check the address${proxy ? " and HTTPS_PROXY" : ""}.`;
    throw new Refusal("unavailable", `The server of notify_url cannot be reached: ${CAUSES[code] ?? code}. ${cure}`);
  }
  const { statusCode: status = 0 } = response.destroy();
  if (status >= 300) throw new Refusal("unavailable", `The server of notify_url answered ${status}. ${cureOf(status)}`);
}

function cureOf(status: number): string {
  if (status < 400) return "Redirects are not followed, so give the final address.";
  if (status === 401 || status === 403) return "Check the user name and password in the address.";
  return status === 429 || status >= 500 ? "The next one will be tried as usual." : "Check the address and its topic.";
}

function shortened(title: string): string {
  const characters = [...visible(title.replace(/\s+/g, " "))];
  return characters.length > LONGEST_TITLE
    ? `${characters.slice(0, LONGEST_TITLE - 1).join("")}…`
    : characters.join("");
}

/** ntfy decodes RFC 2047 in any header, so a title that only looks like it is encoded too. */
function headerText(text: string): string {
  return /[^ -~]|=\?/.test(text) ? `=?UTF-8?B?${Buffer.from(text).toString("base64")}?=` : text;
}
