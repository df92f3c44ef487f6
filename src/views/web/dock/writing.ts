import { DraftSync } from "../../../protocol/draft.ts";
import { newId } from "../../../protocol/id.ts";
import { limits, refuseOver } from "../../../protocol/limits.ts";
import { isCommand } from "../../../protocol/outcome.ts";
import { messageOf } from "../../../protocol/refusal.ts";
import type { Dialogue } from "../chat/dialogue.ts";
import { Observable } from "../parts/observable.ts";

export interface PendingFile {
  id: string;
  file: File;
  /** Its path on the host, or `null` if the upload fails. */
  path: Promise<string | null>;
  uploaded: boolean;
}

/** What is being written in the composer, until the host has it. Nothing typed is lost on the way. */
export class Writing extends Observable {
  text = "";
  files: PendingFile[] = [];
  /** Sent, and not yet taken by the host. */
  sending: { id: string; text: string }[] = [];
  /** The user changed the text last, and not another view. */
  typedLast = false;
  readonly #dialogue: Dialogue;
  readonly #keptAs: string;
  #draft: DraftSync | null = null;

  constructor(dialogue: Dialogue) {
    super();
    this.#dialogue = dialogue;
    this.#keptAs = `segue.unsent.${dialogue.connection.id}`;
  }

  /** Shares the text as the conversation's draft, until the function that it returns is called. */
  begin(firstPrompt: string): () => void {
    const { connection } = this.#dialogue;
    const keep = (): void => this.#keep();
    this.#write(firstPrompt || (sessionStorage.getItem(this.#keptAs) ?? ""), false);
    sessionStorage.removeItem(this.#keptAs);
    addEventListener("pagehide", keep);
    void connection
      .until(() => connection.link !== null)
      .then(() => {
        if (!connection.link) return;
        this.#draft = new DraftSync(connection.link, {
          read: () => this.text,
          write: (text) => this.#write(text, false),
        });
        // With no model, the prompt waits in the composer while one is set up.
        if (firstPrompt && connection.link.state.settings.model !== null) void this.send();
      });
    return () => {
      removeEventListener("pagehide", keep);
      this.#draft?.stop();
      keep();
    };
  }

  type(text: string): void {
    this.#write(text, true);
    this.#draft?.typed();
  }

  async send(): Promise<void> {
    const { text } = this;
    // A command takes no files. They stay for the next prompt.
    const files = isCommand(text) ? [] : this.files;
    if (text.trim() === "" && files.length === 0) return;
    const id = newId();
    this.sending = [...this.sending, { id, text }];
    this.files = this.files.filter((file) => !files.includes(file));
    this.type("");

    const paths = await Promise.all(files.map(({ path }) => path));
    const uploaded = paths.filter((path) => path !== null);
    const taken = uploaded.length === files.length && (await this.#dialogue.submit(text, uploaded));
    this.sending = this.sending.filter((sent) => sent.id !== id);
    if (!taken) {
      const back = files.filter((_, at) => paths[at] !== null).map((file) => ({ ...file, uploaded: true }));
      this.files = [...back, ...this.files];
      this.type([text, this.text].filter(Boolean).join("\n"));
    }
    this.changed();
  }

  attach(files: Iterable<File>): void {
    for (const file of files) {
      const id = newId();
      const path = this.#upload(file).catch((error) => {
        this.#dialogue.report(messageOf(error));
        this.detach(id);
        return null;
      });
      this.files = [...this.files, { id, file, path, uploaded: false }];
      void path.then(() => {
        this.files = this.files.map((one) => (one.id === id ? { ...one, uploaded: true } : one));
        this.changed();
      });
    }
    this.changed();
  }

  detach(id: string): void {
    this.files = this.files.filter((file) => file.id !== id);
    this.changed();
  }

  async #upload(file: File): Promise<string> {
    refuseOver(limits.attachment, file.size, file.name);
    return this.#dialogue.connection.upload(file.name, await base64Of(file));
  }

  #write(text: string, typed: boolean): void {
    this.text = text;
    this.typedLast = typed;
    this.changed();
  }

  /** What the host does not have stays in this tab, for when the conversation is next opened. */
  #keep(): void {
    const { state } = this.#dialogue.connection;
    const prompts = this.sending.map(({ text }) => text).filter((text) => !isCommand(text));
    const text = [...prompts, this.text].filter(Boolean).join("\n");
    if (text === "" || text === state?.draft.text) return;
    try {
      sessionStorage.setItem(this.#keptAs, text);
    } catch {
      // It is more than the browser stores, and the page must still move on.
    }
  }
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(`${reader.result}`.replace(/^[^,]*,?/, ""));
    reader.onerror = () => reject(new Error(`${file.name} could not be read. A folder cannot be attached.`));
    reader.readAsDataURL(file);
  });
}
