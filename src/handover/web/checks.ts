import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { request as httpRequest, type IncomingMessage } from "node:http";
import { CHALLENGE_HEADER, isLoopback, proofOf, savedToken } from "../../client/server-record.ts";
import type { Site } from "../../config/site.ts";
import { tryJson } from "../../protocol/json.ts";
import { messageOf, Refusal } from "../../protocol/refusal.ts";
import { onMachine, type ServerEnding, webRoutes } from "../../protocol/web.ts";
import type { Target } from "./find-server.ts";

const WAIT_MS = 2000;
const SSH_WAIT_MS = 25_000;
const MOST_BYTES_READ = 64 * 1024;

/** A server that is there, has a web UI and sees the conversation. */
export interface CheckedServer {
  url: string;
  isSegue: boolean;
  token: string | null;
  target: Target;
}

/** With no answer, the status is 0. `outcome` says what happened, for a message. */
interface Answer {
  status: number;
  outcome: string;
  type: string;
  json: Record<string, unknown> | null;
}

/** The three checks, in order, with no other request among them. The token is sent with the last one only. */
export async function checkServer(
  site: Site,
  target: Target,
  id: string,
  signal: AbortSignal,
  machine?: string,
): Promise<CheckedServer> {
  const { url, named, key } = target;
  const challenge = randomBytes(16).toString("hex");
  const version = await ask("GET", `${url}/api/v2/version`, { [CHALLENGE_HEADER]: challenge }, signal);
  if (version.status !== 200 || !version.json) {
    const cure = named ? "Start segue-server there, or unset GPTME_SERVER_URL." : "End that server, and try again.";
    const outcome = version.status === 200 ? "its reply is not that of gptme's API" : version.outcome;
    throw new Refusal("unavailable", `No server answers at ${url} (${outcome}). ${cure}`);
  }
  const segue = version.json.segue as { proof?: string } | undefined;
  const provenKey = key !== undefined && segue?.proof === proofOf(key, challenge) ? key : null;
  if (!named && !provenKey) {
    throw new Refusal("unavailable", `What answers at ${url} is not your segue-server, so it was sent no token.`);
  }

  const page = await ask("GET", `${url}/`, {}, signal);
  if (page.status !== 200 || page.type.includes("json")) {
    const outcome = page.status === 200 ? "it sent JSON" : page.outcome;
    throw new Refusal(
      "unavailable",
      `The server at ${url} has no web UI (${outcome}). Use one that was built with it.`,
    );
  }

  const given = named ? site.env.GPTME_SERVER_TOKEN?.trim() : undefined;
  const token = given || provenKey || (isLoopback(new URL(url).hostname) ? savedToken(site.places) : null);
  if (machine && !segue)
    throw new Refusal("invalid", `The gptme-server at ${url} cannot show a conversation on ${machine}.`);
  const path = machine
    ? onMachine(webRoutes.host(id), machine)
    : `/api/v2/conversations/${encodeURIComponent(id)}?limit=1`;
  const headers = { ...bearer(token), prefer: "return=minimal" };
  const seen = await ask("GET", url + path, headers, signal, machine ? SSH_WAIT_MS : WAIT_MS);
  if (machine && seen.status !== 200 && seen.status !== 401) {
    const cure = "The server runs an ssh of its own, which cannot ask for a password.";
    throw new Refusal(
      "unavailable",
      `The server at ${url} cannot reach ${machine}: ${seen.json?.error ?? seen.outcome} ${cure}`,
    );
  }
  if (seen.status === 401 || seen.status === 403) {
    const fault = token ? "refused the token" : "needs a token";
    throw new Refusal("denied", `The server at ${url} ${fault}. Set GPTME_SERVER_TOKEN to the one that it uses.`);
  }
  if (seen.status !== 200) {
    const cure = `It must keep its logs in ${site.places.logs}.`;
    throw new Refusal("missing", `The server at ${url} cannot see the conversation ${id} (${seen.outcome}). ${cure}`);
  }
  return { url, isSegue: segue !== undefined, token, target };
}

/** A code for the link, which other users can read on the browser's command line. */
export async function mintCode({ url, token }: CheckedServer, signal: AbortSignal): Promise<string> {
  const { json, outcome } = await ask("POST", url + webRoutes.codes, bearer(token), signal);
  if (typeof json?.code === "string") return json.code;
  throw new Refusal(
    "unavailable",
    `The server at ${url} gave no sign-in code (${outcome}). Restart it, and try again.`,
  );
}

/** Resolves when the server ends, or the connection to it is `cut`. `unknown`: this server offers no lifeline. */
export async function holdLifeline(
  { url, token }: CheckedServer,
  signal: AbortSignal,
  heard: (text: string) => void,
): Promise<ServerEnding | "cut" | "unknown"> {
  try {
    const { response, text } = await exchange("GET", url + webRoutes.lifeline, bearer(token), signal, heard);
    const { statusCode = 0 } = response;
    const ending = text.trim();
    if (ending === "stopped" || ending === "unused") return ending;
    // From 500 on, a proxy answers for a server that has gone.
    return statusCode < 500 && (statusCode !== 200 || ending !== "") ? "unknown" : "cut";
  } catch {
    signal.throwIfAborted();
    return "cut";
  }
}

function bearer(token: string | null): Record<string, string> {
  return token ? { authorization: `Bearer ${token}` } : {};
}

/** Follows no redirect and uses no proxy, so the token goes where it was meant to. */
async function exchange(
  method: string,
  url: string,
  headers: Record<string, string>,
  signal: AbortSignal,
  heard?: (text: string) => void,
): Promise<{ response: IncomingMessage; text: string }> {
  const request = url.startsWith("https:") ? (await import("node:https")).request : httpRequest;
  const sent = request(url, { method, headers, agent: false, signal });
  const [response] = (await once(sent.on("error", () => {}).end(), "response")) as [IncomingMessage];
  let text = "";
  for await (const chunk of response.setEncoding("utf8")) {
    heard?.(chunk);
    text = (text + chunk).trimStart();
    if (text.length > MOST_BYTES_READ) break;
  }
  return { response, text };
}

async function ask(
  method: string,
  url: string,
  headers: Record<string, string>,
  signal: AbortSignal,
  waitMs = WAIT_MS,
): Promise<Answer> {
  const timeout = AbortSignal.timeout(waitMs);
  try {
    const { response, text } = await exchange(method, url, headers, AbortSignal.any([signal, timeout]));
    const { statusCode: status = 0, headers: got } = response;
    const value = tryJson(text);
    const json = typeof value === "object" ? (value as Answer["json"]) : null;
    return { status, outcome: `HTTP ${status}`, type: got["content-type"] ?? "", json };
  } catch (error) {
    signal.throwIfAborted();
    const cause = (error as NodeJS.ErrnoException).code ?? messageOf(error);
    return { status: 0, outcome: timeout.aborted ? `no reply in ${waitMs / 1000} s` : cause, type: "", json: null };
  }
}
