import { isAbsolute, resolve } from "node:path";
import type {
  ListSessionsRequest,
  ListSessionsResponse,
  LoadSessionResponse,
  McpServer,
  NewSessionRequest,
  NewSessionResponse,
  ResumeSessionRequest,
} from "@agentclientprotocol/sdk";
import { chooseConversation } from "../../client/choice.ts";
import { listConversations } from "../../client/conversations.ts";
import type { Launch } from "../../client/hosts.ts";
import { LocalHosts } from "../../client/local/hosts.ts";
import { FollowingHosts, Machines } from "../../client/machines.ts";
import { openLink } from "../../client/open.ts";
import type { Site } from "../../config/site.ts";
import type { ConversationSummary } from "../../protocol/listing.ts";
import { isRefusal, Refusal } from "../../protocol/refusal.ts";
import type { LentServer } from "../../protocol/requests.ts";
import { Session } from "./session.ts";
import { type Editor, Thread } from "./thread.ts";

/** Each session has a directory of its own. */
export type Machine = Omit<Site, "cwd">;

const PAGE = 100;

/** The conversations that one editor has open, by the names that it opened them under. */
export class Sessions {
  readonly #machine: Machine;
  readonly #machines: Machines;
  readonly #editor: () => Editor;
  readonly #open = new Map<string, Session>();

  constructor(machine: Machine, editor: () => Editor) {
    this.#machine = machine;
    this.#machines = new Machines({ ...machine, cwd: machine.places.home });
    this.#editor = editor;
  }

  get(id: string): Session {
    const session = this.#open.get(id);
    if (session) return session;
    throw new Refusal("missing", `No conversation named ${id} is open here. session/load opens one.`);
  }

  async begin(request: NewSessionRequest): Promise<NewSessionResponse> {
    const { conversation } = await chooseConversation(this.#machine.places, { resume: false });
    const launch: Launch = { conversation, expect: "new", settings: { workspace: folder(request.cwd) } };
    return { sessionId: conversation, ...(await this.#attach(launch, request, false)) };
  }

  join(request: ResumeSessionRequest, replays: boolean): Promise<LoadSessionResponse> {
    return this.#attach({ conversation: request.sessionId, expect: "existing" }, request, replays);
  }

  list({ cwd, cursor }: ListSessionsRequest): ListSessionsResponse {
    if (cursor && !/^\d+$/.test(cursor)) throw new Refusal("invalid", "That cursor did not come from session/list.");
    const { places } = this.#machine;
    const start = Number(cursor ?? 0);
    const found = listConversations(places, {
      workspace: cwd ? folder(cwd) : undefined,
      limit: start + PAGE + 1,
      sound: true,
      listsBlank: (id) => this.#open.has(id),
    });
    const sessions = found.slice(start, start + PAGE).map((listed) => ({
      sessionId: listed.id,
      // The editor compares this with its own spelling of the folder, which may lead through a link.
      cwd: cwd || (listed.workspace ?? places.home),
      title: titleOf(listed),
      updatedAt: new Date(listed.modified).toISOString(),
    }));
    return { sessions, nextCursor: found.length > start + PAGE ? `${start + PAGE}` : undefined };
  }

  close(): void {
    for (const session of this.#open.values()) session.close();
  }

  async #attach(
    launch: Launch,
    { cwd, mcpServers = [] }: Pick<ResumeSessionRequest, "cwd" | "mcpServers">,
    replays: boolean,
  ): Promise<LoadSessionResponse> {
    const id = launch.conversation;
    const site = { ...this.#machine, cwd: folder(cwd) };
    const hosts = new FollowingHosts(this.#machines, new LocalHosts(site, { source: "editor" }));
    const link = await openLink({ site, hosts, lends: mcpServers.map(lentServer) }, launch, "editor").catch((error) => {
      // A host from before an upgrade may know no such kind of view.
      if (!isRefusal(error, "invalid") || !error.message.includes("view.kind")) throw error;
      throw new Refusal("conflict", `An older Segue hosts ${id}. Type /restart in another view of it, and try again.`);
    });
    const session = new Session({ site, hosts, link, thread: new Thread(this.#editor(), id) }, mcpServers.length > 0);
    try {
      await session.prepare();
    } catch (error) {
      session.close();
      throw error;
    }
    // A conversation that is loaded again is shown afresh, and only once.
    this.#open.get(id)?.close();
    this.#open.set(id, session);
    return session.start(replays);
  }
}

/** An editor's list is flat, and has no other place for a mark. */
function titleOf({ id, title, preview, parent, movedTo }: ConversationSummary): string | null {
  if (parent !== undefined) return `Subagent: ${title ?? id}`;
  return movedTo ? `(on ${movedTo}) ${title ?? preview ?? id}` : (title ?? preview);
}

function folder(cwd: string): string {
  if (!isAbsolute(cwd)) throw new Refusal("invalid", `cwd is "${cwd}". Expected an absolute path.`);
  return resolve(cwd);
}

function lentServer(server: McpServer): LentServer {
  const table = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const { name } = server;
  return "url" in server
    ? { name, url: server.url, headers: table(server.headers), args: [], env: {} }
    : { name, command: server.command, args: server.args, env: table(server.env), headers: {} };
}
