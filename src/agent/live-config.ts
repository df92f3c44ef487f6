import { mkdirSync } from "node:fs";
import type { Site } from "../config/site.ts";
import type { SettingsChange } from "../protocol/requests.ts";
import type { ChatChanges } from "../store/chat-config.ts";
import { DEFAULT_TOOLS } from "../tools/selection.ts";
import { type Config, ownWorkspace, planChange, readConfig, unsaved } from "./config.ts";
import type { Journal } from "./journal.ts";

/** A live conversation's config: what was last read, and the ways to change it. */
export class LiveConfig {
  current: Config;
  readonly #site: Site;
  readonly #journal: Journal;
  readonly #onRead: () => void;

  /** `onRead` runs each time that the files have been read again, before any view hears of a change. */
  constructor(site: Site, journal: Journal, first: Config, onRead: () => void) {
    this.current = first;
    this.#site = site;
    this.#journal = journal;
    this.#onRead = onRead;
  }

  /** The files as they are now, without taking them up. A bad one is refused. */
  onDisk(): Config {
    return readConfig(this.#site, this.#journal.store.folder);
  }

  reload(): void {
    const before = this.current.settings;
    this.current = this.onDisk();
    this.#onRead();
    const { settings } = this.current;
    if (JSON.stringify(settings) !== JSON.stringify(before)) this.#journal.emit({ type: "settings/changed", settings });
  }

  plan(change: SettingsChange): ChatChanges {
    return planChange(this.#site, this.#journal.store.folder, change);
  }

  save(changes: ChatChanges): void {
    if (Object.keys(changes).length === 0) return;
    this.#journal.store.updateConfig(changes);
    this.reload();
  }

  /** Reads no config again, so it is safe during a turn. */
  retitle(name: string): void {
    this.#journal.store.updateConfig({ name });
    const settings = { ...this.current.settings, title: name };
    this.current = { ...this.current, settings };
    this.#journal.emit({ type: "settings/changed", settings });
  }

  /** Saves the settings that so far came from defaults, so that they come back on resume. */
  pin(usableModel: string | undefined): void {
    const { settings, chat } = this.current;
    const { workspace, allowHosts, toolFormat } = settings;
    // gptme refuses a conversation that lists `browser` unless it has a browser installed, so the default stays unsaid.
    const tools = settings.tools === DEFAULT_TOOLS ? undefined : settings.tools;
    if (workspace === ownWorkspace(this.#journal.store.folder)) mkdirSync(workspace, { recursive: true });
    // The format follows the model, so the format is not saved before there is a model.
    const ofModel = usableModel ? { model: chat.model ?? usableModel, toolFormat } : {};
    this.save(unsaved({ ...ofModel, tools, workspace, allowHosts: allowHosts ?? undefined }, chat));
  }
}
