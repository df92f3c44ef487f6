import { messageOf } from "../../../protocol/refusal.ts";
import { Observable } from "../parts/observable.ts";
import { Connection } from "./connection.ts";
import { keep, readKept } from "./kept.ts";
import type { Server } from "./server.ts";

export interface Outgoing {
  /** The prompt's id, under which it counts once however often it is sent. */
  id: string;
  conversation: string;
  text: string;
  files: { name: string; path: string }[];
  /** The draft that it was written as. */
  draft?: string;
  /** Why the host refused it. It then waits for its conversation's composer to take it back. */
  problem?: string;
}

const KEY = "segue.outbox";

/** The prompts that the user has sent and no host has taken yet. They go on trying wherever the page goes, and over a reload. */
export class Outbox extends Observable {
  prompts: Outgoing[] = readKept(KEY) ?? [];
  readonly #server: Server;
  /** The connection of the conversation that the page shows, and those made only to deliver. */
  #shown: Connection | null = null;
  readonly #own = new Map<string, Connection>();

  constructor(server: Server) {
    super();
    this.#server = server;
    for (const prompt of this.prompts) if (!prompt.problem) void this.#deliver(prompt);
  }

  /** From now on this conversation's prompts go over the page's connection, so that they keep their order. */
  use(connection: Connection): void {
    this.#shown = connection;
    this.#closeOwn(connection.id);
  }

  send(prompt: Outgoing): void {
    this.#set([...this.prompts, prompt]);
    void this.#deliver(prompt);
  }

  takeRefused(conversation: string): Outgoing[] {
    const refused = this.prompts.filter((prompt) => prompt.conversation === conversation && prompt.problem);
    if (refused.length > 0) this.#set(this.prompts.filter((prompt) => !refused.includes(prompt)));
    return refused;
  }

  async #deliver(prompt: Outgoing): Promise<void> {
    const { id, conversation, text, draft } = prompt;
    const files = prompt.files.length > 0 ? prompt.files.map(({ path }) => path) : undefined;
    const connection = this.#connectionTo(conversation);
    try {
      await (await connection.linked()).submit(text, { id, files, draft });
      this.#set(this.prompts.filter((other) => other !== prompt));
    } catch (error) {
      if (connection.isClosed) return this.#deliver(prompt);
      this.#set(this.prompts.map((other) => (other === prompt ? { ...prompt, problem: messageOf(error) } : other)));
    }
    if (!this.prompts.some((other) => other.conversation === conversation && !other.problem))
      this.#closeOwn(conversation);
  }

  #connectionTo(conversation: string): Connection {
    if (this.#shown?.id === conversation && !this.#shown.isClosed) return this.#shown;
    const known = this.#own.get(conversation);
    if (known) return known;
    const connection = new Connection(this.#server, conversation);
    this.#own.set(conversation, connection);
    void connection.open();
    return connection;
  }

  #closeOwn(conversation: string): void {
    const own = this.#own.get(conversation);
    this.#own.delete(conversation);
    own?.close();
  }

  #set(prompts: Outgoing[]): void {
    this.prompts = prompts;
    keep(KEY, prompts.length > 0 ? prompts : undefined);
    this.changed();
  }
}
