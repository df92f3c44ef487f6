import { type DraftStanding, DraftSync } from "../../../protocol/draft.ts";
import { newId } from "../../../protocol/id.ts";
import { limits, refuseOver } from "../../../protocol/limits.ts";
import { isCommand } from "../../../protocol/outcome.ts";
import { messageOf } from "../../../protocol/refusal.ts";
import type { Result } from "../../../protocol/requests.ts";
import type { Dialogue } from "../chat/dialogue.ts";
import { keep, readKept } from "../connection/kept.ts";
import type { Outgoing } from "../connection/outbox.ts";
import { Observable } from "../parts/observable.ts";
import type { Composing } from "./composing.ts";

export interface PendingFile {
  id: string;
  name: string;
  /** The file's path on the host, or `null` if the upload fails. */
  path: Promise<string | null>;
  ready: boolean;
  /** Why the model will get only the path. */
  fault?: string;
}

/** The prompt that a conversation was begun with, on the home page. */
export interface Opening {
  text: string;
  files: File[];
  leftOut: string[];
  mode?: string;
}

interface Kept {
  text: string;
  standing?: DraftStanding;
}

/** What is being written in the composer, until the host has it. Nothing typed is lost on the way. */
export class Writing extends Observable implements Composing {
  text = "";
  files: PendingFile[] = [];
  /** Prompts that were sent, and wait for their files to reach the host. */
  uploading: { id: string; text: string }[] = [];
  typedLast = false;
  readonly #dialogue: Dialogue;
  readonly #keptAs: string;
  #draft: DraftSync | null = null;
  #keptStanding: DraftStanding | undefined;

  constructor(dialogue: Dialogue) {
    super();
    this.#dialogue = dialogue;
    this.#keptAs = `segue.composer.${dialogue.connection.id}`;
  }

  /** Shares the text as the conversation's draft, until the function that it returns is called. */
  begin(opening?: Opening): () => void {
    const { connection, outbox } = this.#dialogue;
    const save = (): void => this.#keep();
    const kept = readKept<Kept>(this.#keptAs);
    keep(this.#keptAs, undefined);
    this.#keptStanding = kept?.standing;
    this.#write(opening?.text ?? kept?.text ?? "", false);
    if (opening) void this.#sendOpening(opening);
    this.#dialogue.giveBack = (text) => this.#giveBack(text);
    this.#takeRefused();
    const stopTaking = outbox.subscribe(() => this.#takeRefused());
    addEventListener("pagehide", save);
    void connection
      .until(() => connection.link !== null)
      .then(() => {
        if (!connection.link) return;
        const composer = { read: () => this.text, write: (text: string) => this.#write(text, false) };
        this.#draft = new DraftSync(connection.link, composer, kept?.standing);
      });
    return () => {
      removeEventListener("pagehide", save);
      stopTaking();
      this.#draft?.stop();
      save();
    };
  }

  type(text: string): void {
    // The user has given up what the error was about.
    if (text === "" && this.text !== "") this.#dialogue.report(null);
    this.#write(text, true);
    this.#draft?.typed();
  }

  async send(): Promise<void> {
    const { text } = this;
    const isBuiltIn = this.#dialogue.connection.link?.isBuiltInCommand(text) ?? isCommand(text);
    // A built-in command takes no files. They stay for the next prompt.
    const files = isBuiltIn ? [] : this.files;
    if (text.trim() === "" && files.length === 0) return;
    this.files = this.files.filter((file) => !files.includes(file));
    this.type("");
    if (isBuiltIn) {
      if (!(await this.#dialogue.submit(text))) this.#giveBack(text);
      return;
    }

    const { connection, outbox } = this.#dialogue;
    const prompt = { id: newId(), conversation: connection.id, text, draft: this.#draft?.idOf(text) };
    this.#dialogue.noteInput();
    const uploaded = files.length > 0 ? await this.#whileUploading(prompt, files) : [];
    if (uploaded.length === files.length) outbox.send({ ...prompt, files: uploaded });
    else this.#giveBack(text, uploaded);
  }

  attach(files: Iterable<File>): void {
    for (const file of files) {
      const id = newId();
      const uploaded = this.#upload(file).catch((error) => {
        this.#dialogue.report(messageOf(error));
        this.detach(id);
        return null;
      });
      const path = uploaded.then((upload) => upload?.path ?? null);
      this.files = [...this.files, { id, name: file.name, path, ready: false }];
      void uploaded.then((upload) => {
        this.files = this.files.map((one) => (one.id === id ? { ...one, ready: true, fault: upload?.fault } : one));
        this.changed();
      });
    }
    this.changed();
  }

  detach(id: string): void {
    this.files = this.files.filter((file) => file.id !== id);
    this.changed();
  }

  /** The prompt waits in the composer for the host's questions, and stays there if one is dismissed, its mode is refused or it is changed. */
  async #sendOpening({ text, files, leftOut, mode }: Opening): Promise<void> {
    const { connection } = this.#dialogue;
    this.attach(files);
    const noted = await Promise.all([
      ...leftOut.map((path) => this.#dialogue.request("draft/leaveOut", { path, out: true })),
      ...(mode ? [this.#dialogue.submit(`/approvals ${mode}`)] : []),
    ]);
    const isSettled = (await this.#dialogue.greeted) && noted.every(Boolean);
    const isAsLeft = this.text === text && this.files.length === files.length && !this.typedLast;
    if (isSettled && isAsLeft && !connection.isClosed && connection.state?.settings.model) await this.send();
  }

  async #upload(file: File): Promise<Result<"attachment/add">> {
    refuseOver(limits.attachment, file.size, file.name);
    return this.#dialogue.connection.upload(file.name, await base64Of(file));
  }

  #write(text: string, typed: boolean): void {
    this.text = text;
    this.typedLast = typed;
    this.changed();
  }

  /** Resolves with the files that reached the host. */
  async #whileUploading(prompt: { id: string; text: string }, files: PendingFile[]): Promise<Outgoing["files"]> {
    this.uploading = [...this.uploading, prompt];
    this.changed();
    const paths = await Promise.all(files.map(({ path }) => path));
    this.uploading = this.uploading.filter((other) => other !== prompt);
    this.changed();
    return files.flatMap(({ name }, at) => (paths[at] ? { name, path: paths[at] } : []));
  }

  #takeRefused(): void {
    const { connection, outbox } = this.#dialogue;
    for (const { text, files, problem } of outbox.takeRefused(connection.id).toReversed()) {
      this.#giveBack(text, files);
      this.#dialogue.report(problem ?? null);
    }
  }

  /** Text that could not be sent comes back, ahead of what has been typed since. */
  #giveBack(text: string, files: Outgoing["files"] = []): void {
    const back = files.map(({ name, path }) => ({ id: newId(), name, path: Promise.resolve(path), ready: true }));
    this.files = [...back, ...this.files];
    this.type([text, this.text].filter(Boolean).join("\n"));
  }

  /** What the host does not have stays in this tab, for when the conversation is next opened. */
  #keep(): void {
    const text = [...this.uploading.map((prompt) => prompt.text), this.text].filter(Boolean).join("\n");
    const standing = this.#draft?.standing ?? this.#keptStanding;
    keep(this.#keptAs, text === (standing?.base.text ?? "") ? undefined : ({ text, standing } satisfies Kept));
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
