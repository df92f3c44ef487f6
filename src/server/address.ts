import { once } from "node:events";
import type { Server } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { isLoopback } from "../client/server-record.ts";
import type { Environment } from "../config/places.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import { addToList, DEFAULT_HOST, DEFAULT_PORT, parsePort, type ServerFlags } from "./flags.ts";
import type { Admission } from "./guards.ts";

/** With no port, the default one is meant. */
export interface Binding {
  host: string;
  port: number | undefined;
}

export interface Listening {
  /** For programs on this machine. */
  url: string;
  /** For other machines; `null` on loopback. */
  publicUrl: string | null;
}

const WILDCARDS = new Map([
  ["0.0.0.0", "127.0.0.1"],
  ["[::]", "[::1]"],
]);

export function bindingOf(flags: ServerFlags, env: Environment): Binding {
  const host = hostnameOf(flags.host || env.GPTME_SERVER_HOST || DEFAULT_HOST, "--host or GPTME_SERVER_HOST");
  try {
    return { host, port: flags.port ?? (env.GPTME_SERVER_PORT ? parsePort(env.GPTME_SERVER_PORT) : undefined) };
  } catch (error) {
    throw new Refusal("invalid", `GPTME_SERVER_PORT is "${env.GPTME_SERVER_PORT}". ${messageOf(error)}`);
  }
}

export function admissionOf(flags: ServerFlags, env: Environment, { host }: Binding): Admission {
  const machine = hostname().toLowerCase();
  return {
    // A laptop's addresses change while the server runs.
    ownNames: () => (WILDCARDS.has(host) ? [machine, `${machine}.local`, ...outerAddresses()] : [host]),
    allowedHosts: allowedNames(flags, env).map((name) =>
      hostnameOf(name, "--allowed-hosts or GPTME_SERVER_ALLOWED_HOSTS"),
    ),
    corsOrigins: (flags.corsOrigin ?? []).map(originOf),
  };
}

/** The first allowed host is taken for a TLS proxy, on the port that it is written with. */
export function proxyUrlOf(flags: ServerFlags, env: Environment): string | undefined {
  const [name] = allowedNames(flags, env);
  return name && URL.parse(`https://${bracketed(name)}`)?.origin;
}

/** Listens on the first of the ports that is free. */
export async function listen(server: Server, host: string, [port, ...others]: number[]): Promise<Listening> {
  try {
    await once(server.listen(port, host.replace(/^\[|\]$/g, "")), "listening");
  } catch (error) {
    const taken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    if (taken && others.length > 0) return listen(server, host, others);
    const cause = taken
      ? "another program does. Choose another port with --port or GPTME_SERVER_PORT"
      : messageOf(error);
    throw new Refusal("unavailable", `segue-server cannot listen on ${host}:${port}: ${cause}.`);
  }
  const bound = server.address() as AddressInfo;
  const at = (name: string): string => `http://${name}:${bound.port}`;
  const outer = WILDCARDS.has(host) ? (outerAddresses().find((name) => !name.startsWith("[")) ?? hostname()) : host;
  return { url: at(WILDCARDS.get(host) ?? host), publicUrl: isLoopback(bracketed(bound.address)) ? null : at(outer) };
}

/** A server that nobody chose a port for may have any. */
export function portsToTry({ port }: Binding, onDemand: boolean): number[] {
  return port !== undefined ? [port] : onDemand ? [DEFAULT_PORT, 0] : [DEFAULT_PORT];
}

function allowedNames(flags: ServerFlags, env: Environment): string[] {
  return flags.allowedHosts ?? addToList(env.GPTME_SERVER_ALLOWED_HOSTS ?? "");
}

function outerAddresses(): string[] {
  return Object.values(networkInterfaces())
    .flatMap((addresses = []) => addresses)
    .flatMap(({ address, internal }) => (internal ? [] : [bracketed(address)]));
}

function bracketed(address: string): string {
  return isIPv6(address) ? `[${address}]` : address;
}

function hostnameOf(text: string, source: string): string {
  const name = /[/*@]/.test(text) ? undefined : URL.parse(`http://${bracketed(text)}`)?.hostname;
  if (!name) throw new Refusal("invalid", `${source} has "${text}". Expected a host name or an IP address.`);
  return name;
}

function originOf(text: string): string {
  if (text === "*") return text;
  // `URL.origin` is "null" for a desktop app's own scheme.
  const url = URL.parse(text);
  if (url?.host) return `${url.protocol}//${url.host}`;
  throw new Refusal("invalid", `--cors-origin has "${text}". Expected an origin, such as https://chat.example.`);
}
