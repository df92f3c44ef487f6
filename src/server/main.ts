import { renderUnicodeCompact } from "uqr";
import { LocalHosts } from "../client/local/hosts.ts";
import { Machines } from "../client/machines.ts";
import type { ServerStart } from "../client/server-record.ts";
import { type Environment, findPlaces } from "../config/places.ts";
import type { Site } from "../config/site.ts";
import { messageOf } from "../protocol/refusal.ts";
import { admissionOf, bindingOf, type Listening, listen, portsToTry, proxyUrlOf } from "./address.ts";
import { createHttpServer } from "./app.ts";
import type { AgentFacts } from "./context.ts";
import { Credentials, serverToken } from "./credentials.ts";
import { type ServerFlags, serverSpec, type Task } from "./flags.ts";
import { Lifetime } from "./lifetime.ts";
import { RecordKeeper } from "./record.ts";
import { openApiDocument } from "./v2/api.ts";

export interface Given {
  env: Environment;
  programs: string;
  agentFacts(site: Site): AgentFacts;
}

/** Resolves when the server is done. Throws a refusal, or commander's error, if it cannot start. */
export async function runServer(argv: string[], given: Given): Promise<void> {
  // Whoever reads the output may go away first.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  let task: Task | undefined;
  const flags = serverSpec((chosen) => {
    task = chosen;
  })
    .parse(argv, { from: "user" })
    .opts<ServerFlags>();
  if (task === "token") return console.log(serverToken(findPlaces(given.env), given.env));
  if (task === "openapi") return console.log(JSON.stringify(openApiDocument(), null, 2));
  try {
    await serve(flags, given);
  } catch (error) {
    if (flags.onDemand !== undefined) tellTerminal({ failure: messageOf(error) });
    throw error;
  }
}

async function serve(flags: ServerFlags, { env, programs, agentFacts }: Given): Promise<void> {
  const onDemand = flags.onDemand !== undefined;
  const places = findPlaces(env);
  const binding = bindingOf(flags, env);
  const admission = admissionOf(flags, env, binding);
  const site: Site = { places, env: hostEnvironment(env, flags), cwd: process.cwd(), programs };
  const agent = agentFacts(site);
  const { model, tools } = flags;
  if (model || tools) agentFacts({ ...site, env }).check({ model, tools: tools ? [tools] : undefined });

  const keeper = new RecordKeeper(places);
  if (onDemand && !keeper.claim()) return tellTerminal({});
  const credentials = new Credentials(serverToken(places, env));
  const hosts = new LocalHosts(site, { source: "server" });
  const lifetime = new Lifetime();
  const server = createHttpServer(
    { site, hosts, machines: new Machines(site), agent, credentials, lifetime },
    admission,
    flags.verbose ?? false,
  );
  const listening = await listen(server, binding.host, portsToTry(binding, onDemand));
  const done = lifetime.untilDone(server, flags);
  // One request's stray promise must not end everyone's server.
  process.on("unhandledRejection", (error) => console.error(error));
  const remoteUrl = listening.publicUrl ?? proxyUrlOf(flags, env);
  keeper.keep({ pid: process.pid, url: listening.url, host: binding.host, remoteUrl, key: credentials.key, onDemand });

  if (env.GPTME_DISABLE_AUTH) console.error("GPTME_DISABLE_AUTH is ignored: this server always needs its token.");
  if (onDemand) tellTerminal({ warning: listening.publicUrl ? exposureWarning(listening.publicUrl) : undefined });
  else announce(listening, remoteUrl, credentials);
  await done;
  keeper.withdraw();
}

/** Without the token: the agent's shell inherits this, and what it prints goes to the model and the log. */
function hostEnvironment({ GPTME_SERVER_TOKEN: _, ...env }: Environment, { model, tools }: ServerFlags): Environment {
  return { ...env, ...(model ? { GPTME_MODEL: model } : {}), ...(tools ? { GPTME_TOOL_ALLOWLIST: tools } : {}) };
}

function announce({ url, publicUrl }: Listening, remote: string | undefined, credentials: Credentials): void {
  const link = (origin: string): string => `${origin}/#code=${credentials.mintCode()}`;
  const lines = [`segue-server listens on ${url}. This link signs a browser in, once, within ten minutes:`, link(url)];
  if (publicUrl) console.error(exposureWarning(publicUrl));
  if (remote) {
    const forPhone = link(remote);
    lines.push("", "From another device:", forPhone, renderUnicodeCompact(forPhone, { border: 2 }));
  }
  console.log(lines.join("\n"));
}

function exposureWarning(url: string): string {
  return (
    `Warning: other machines can reach this server at ${url}, over plain HTTP. Whoever reads its token on the network ` +
    "can run commands as you. An SSH tunnel or a TLS reverse proxy is safer."
  );
}

function tellTerminal(start: ServerStart): void {
  console.log(JSON.stringify(start));
}
