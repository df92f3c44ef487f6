import type { MiddlewareHandler } from "hono";
import { getCookie } from "hono/cookie";
import { cors } from "hono/cors";
import { isLoopback } from "../client/server-record.ts";
import { Refusal } from "../protocol/refusal.ts";
import { SOCKET_TOKEN_PREFIX } from "../protocol/web.ts";
import type { Exchange, HttpEnv } from "./context.ts";
import type { Credentials } from "./credentials.ts";
import { HttpFailure } from "./failures.ts";

export const AUTH_COOKIE = "gptme_auth";

/** Names are in the form of `URL.hostname`, and origins in that of `URL.origin`. */
export interface Admission {
  /** What this machine is called at the addresses that the server listens on. */
  ownNames(): string[];
  allowedHosts: string[];
  corsOrigins: string[];
}

const HEADERS = {
  "Content-Security-Policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; " +
    "manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "same-origin",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Cache-Control": "no-store",
};

export const protectiveHeaders: MiddlewareHandler<HttpEnv> = async (c, next) => {
  await next();
  for (const [name, value] of Object.entries(HEADERS)) if (!c.res.headers.has(name)) c.res.headers.set(name, value);
};

/** Loopback is not trusted: any page can send requests to it, or point a name of its own at it. */
export function admit({ ownNames, allowedHosts, corsOrigins }: Admission): MiddlewareHandler<HttpEnv> {
  const listedCors = cors({ origin: corsOrigins, credentials: true, exposeHeaders: ["ETag"], maxAge: 600 });
  const openCors = cors({ origin: "*", exposeHeaders: ["ETag"], maxAge: 600 });
  return (c, next) => {
    const host = c.req.header("host") ?? "";
    const name = URL.parse(`http://${host}`)?.hostname ?? "";
    if (!isLoopback(name) && !allowedHosts.includes(name) && !ownNames().includes(name)) {
      throw new HttpFailure(403, `This server does not answer to the name "${name}". --allowed-hosts adds names.`);
    }
    const origin = c.req.header("origin");
    const own = [`http://${host}`, `https://${host}`, ...allowedHosts.map((proxy) => `https://${proxy}`)];
    if (origin === undefined || own.some((url) => URL.parse(url)?.origin === origin)) return next();

    const listed = corsOrigins.includes(origin);
    if (!listed && !corsOrigins.includes("*")) {
      throw new HttpFailure(403, `Pages of ${origin} may not call this server. --cors-origin allows a site.`);
    }
    c.set("anyOrigin", !listed);
    // Chrome asks this before a public site may reach a private address.
    if (c.req.header("access-control-request-private-network")) {
      c.header("Access-Control-Allow-Private-Network", "true");
    }
    return (listed ? listedCors : openCors)(c, next);
  };
}

export type TokenSource = (c: Exchange) => string | undefined;

export const fromHeader: TokenSource = (c) => {
  const header = c.req.header("authorization");
  if (header === undefined) return undefined;
  if (!/^bearer /i.test(header)) throw new Refusal("denied", 'The Authorization header must be "Bearer TOKEN".');
  return header.slice("bearer ".length).trim();
};

/** A browser adds the cookie whichever page asks, so it does not count for a page that was never named. */
export const fromCookie: TokenSource = (c) => (c.get("anyOrigin") ? undefined : getCookie(c, AUTH_COOKIE));

export const fromQuery: TokenSource = (c) => c.req.query("token");

export const fromSubprotocol: TokenSource = (c) => {
  const offers = (c.req.header("sec-websocket-protocol") ?? "").split(",").map((offer) => offer.trim());
  const hex = offers.find((offer) => offer.startsWith(SOCKET_TOKEN_PREFIX))?.slice(SOCKET_TOKEN_PREFIX.length);
  return hex && Buffer.from(hex, "hex").toString();
};

/** The header decides if it is there. Else any source may have it, since a cookie can be that of another port. */
export function requireToken(credentials: Credentials, ...sources: TokenSource[]): MiddlewareHandler<HttpEnv> {
  return (c, next) => {
    const header = fromHeader(c);
    const offered = header === undefined ? sources.flatMap((source) => source(c) || []) : [header];
    if (offered.some((token) => credentials.accepts(token))) return next();
    const fault = offered.length === 0 ? "This needs the server's token." : "The token is wrong.";
    throw new Refusal("denied", `${fault} "segue-server token" prints it.`);
  };
}
