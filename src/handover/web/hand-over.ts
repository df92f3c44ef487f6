import type { Hosts } from "../../client/hosts.ts";
import type { Site } from "../../config/site.ts";
import type { Link } from "../../protocol/link.ts";
import { ConnectionCut } from "../../protocol/peer.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { can } from "../../protocol/views.ts";
import { onMachine } from "../../protocol/web.ts";
import { isOverSsh, openBrowser, tunnelCommand } from "./browser.ts";
import { type CheckedServer, checkServer, mintCode } from "./checks.ts";
import { findServer } from "./find-server.ts";
import { keepServer } from "./keep-server.ts";

export interface WebHandover {
  site: Site;
  hosts: Hosts;
  link: Link;
  /** A link or a command is said as a line of its own. What becomes of the server is said while parked too. */
  say(line: string): void;
  /** The link has been said and opened. All that is left is to wait for the browser. */
  onOffered?(): void;
  /** Gives up the handover, which then rejects with the signal's reason. */
  signal: AbortSignal;
}

/**
 * `attached`: a browser shows the conversation, and the host goes on. `released`: a gptme-server has it, and the host
 * has ended. After a refusal nothing has changed, and no browser has opened.
 */
export async function handToWeb(handover: WebHandover): Promise<"attached" | "released"> {
  const { site, link, say, signal } = handover;
  const machine = link.machine?.name;
  const server = await checkServer(site, await findServer(site, say, signal), link.state.id, signal, machine);
  const page = onMachine(`${server.url}/chat/${encodeURIComponent(link.state.id)}`, machine);
  return server.isSegue ? share(handover, server, page) : release(handover, server, page);
}

async function share(handover: WebHandover, server: CheckedServer, page: string): Promise<"attached"> {
  const { site, link, say, signal } = handover;
  const sayLink = async (minter: CheckedServer): Promise<string> => {
    const address = `${page}#code=${encodeURIComponent(await mintCode(minter, signal))}`;
    say("The browser takes over when this link opens. It works once, within ten minutes:");
    say(address);
    return address;
  };
  // An opener may report success and show nothing, so the link is always said.
  const address = await sayLink(server);
  let attached = false;
  const needed = whileAway(link, signal);
  const lost = new AbortController();
  const onRestart = async (successor: CheckedServer): Promise<void> => {
    say(`The server at ${server.url} died, and was started again. An open tab reconnects by itself.`);
    // The code in the last link died with the server.
    if (!attached) await sayLink(successor);
  };
  keepServer(server, {
    site,
    conversation: link.state.id,
    machine: link.machine?.name,
    say,
    onRestart,
    signal: needed,
  }).then(
    (farewell) => farewell && (attached ? say(farewell) : lost.abort(new Refusal("unavailable", farewell))),
    () => {},
  );
  const opened = await openBrowser(address, site.env);
  if (!opened || isOverSsh(site.env)) sayTunnel(handover, server);
  handover.onOffered?.();
  await browserAttached(link, AbortSignal.any([signal, lost.signal]));
  attached = true;
  return "attached";
}

/** Aborts when the handover is given up, the terminal takes the conversation back, or the link closes. */
function whileAway(link: Link, handover: AbortSignal): AbortSignal {
  const away = new AbortController();
  let wasParked = false;
  const look = (): void => {
    wasParked ||= link.view.parked;
    if (handover.aborted || link.status.kind === "closed" || (wasParked && !link.view.parked)) away.abort();
  };
  away.signal.addEventListener("abort", link.subscribe(look));
  handover.addEventListener("abort", look);
  look();
  return away.signal;
}

async function release(handover: WebHandover, server: CheckedServer, page: string): Promise<"released"> {
  const { site, hosts, link, say, signal } = handover;
  const token = server.token ? `&userToken=${encodeURIComponent(server.token)}` : "";
  const address = `${page}#baseUrl=${encodeURIComponent(server.url)}${token}`;
  signal.throwIfAborted();
  await hosts.stop(link.state.id, "released");
  say(`The gptme-server at ${server.url} has the conversation now.`);
  // This link holds the token, so it is shown only to someone who needs it.
  if ((await openBrowser(address, site.env)) && !isOverSsh(site.env)) return "released";
  say("Open this link:");
  say(address);
  sayTunnel(handover, server);
  return "released";
}

function sayTunnel({ site, say }: WebHandover, { url }: CheckedServer): void {
  const command = tunnelCommand(url, site.env);
  if (!command) return;
  say("For a browser on another machine, first run this there:");
  say(command);
}

function browserAttached(link: Link, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const look = (): void => {
      if (signal.aborted) reject(signal.reason);
      else if (link.status.kind === "closed") reject(new ConnectionCut());
      else if (link.state.views.some((view) => can(view, "page"))) resolve();
      else return;
      stop();
      signal.removeEventListener("abort", look);
    };
    const stop = link.subscribe(look);
    signal.addEventListener("abort", look);
    look();
  });
}
