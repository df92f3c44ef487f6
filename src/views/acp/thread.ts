import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import type { AgentContext, ClientCapabilities, ContentBlock, SessionUpdate } from "@agentclientprotocol/sdk";
import { newId } from "../../protocol/id.ts";
import type { Notice } from "../../protocol/state.ts";
import { visible } from "../../protocol/visible.ts";

export interface Editor {
  client: AgentContext;
  abilities: ClientCapabilities;
}

export type ChunkKind = "user_message_chunk" | "agent_message_chunk" | "agent_thought_chunk";

/** What the editor shows of one conversation. It can be added to, and nothing can be taken out. */
export class Thread {
  readonly editor: Editor;
  readonly id: string;
  /** While set, updates are dropped: the editor has them already. */
  muted = false;
  /** Resolves once the editor has taken all that was sent. */
  taken: Promise<void> = Promise.resolve();
  #last: { kind: ChunkKind; message: string } | null = null;

  constructor(editor: Editor, id: string) {
    this.editor = editor;
    this.id = id;
  }

  send(update: SessionUpdate): void {
    if (this.muted) return;
    if (update.sessionUpdate === "tool_call") this.#last = null;
    // A write fails only when the editor has gone, which ends the program.
    this.taken = this.editor.client.notify("session/update", { sessionId: this.id, update }).catch(() => {});
  }

  /** Adds text to a message. Many editors run messages of one kind together, so a blank line parts them. */
  write(kind: ChunkKind, message: string, text: string): void {
    if (this.muted || text === "") return;
    const gap = this.#last?.kind === kind && this.#last.message !== message ? "\n\n" : "";
    this.#last = { kind, message };
    this.send({ sessionUpdate: kind, messageId: message, content: { type: "text", text: gap + text } });
  }

  /** The editor has put in a prompt by itself. */
  prompted(): void {
    this.#last = null;
  }

  print(markdown: string): void {
    this.write("agent_message_chunk", newId(), markdown);
  }

  /** Segue's own words, quoted so that they do not pass for the model's. */
  note(text: string): void {
    this.print(asMarkdown(text).replace(/^/gm, "> "));
  }

  /** As `note`, for news that need not stay in the thread. */
  notice(level: Notice["level"], text: string): void {
    const [title = "", ...more] = text.trim().split("\n");
    if (!this.editor.abilities.session?.notices || title === "") this.note(text);
    else this.send({ sessionUpdate: "notice", severity: level, title, description: more.join("\n") || undefined });
  }
}

/** Plain text as Markdown that reads the same. An address stays as it is, so that it can be opened. */
export function asMarkdown(text: string): string {
  return visible(text)
    .replace(/(https?:\/\/[\w.:/#=&?%@+~-]+)|[\\`*<[]|(?<![^\W_])_/g, (found, address) => address ?? `\\${found}`)
    .replaceAll("\n", "  \n");
}

export function fileLink(path: string): ContentBlock {
  return { type: "resource_link", name: basename(path), uri: pathToFileURL(path).href };
}
