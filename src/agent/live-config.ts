import { mkdirSync } from "node:fs";
import { activeMcpServers, type McpServer } from "../config/mcp.ts";
import type { Site } from "../config/site.ts";
import type { LentServer, SettingsChange } from "../protocol/requests.ts";
import type { ChatChanges } from "../store/chat-config.ts";
import { DEFAULT_TOOLS, describeToolChange } from "../tools/selection.ts";
import { type Config, ownWorkspace, planChange, Reading, readConfig, unsaved, usableModel } from "./config.ts";
import type { Journal } from "./journal.ts";

/** A live conversation's config: what was last read, and the ways to change it. */
export class LiveConfig {
  current: Config;
  /** What `current` rests on. */
  #reading: Reading;
  readonly #site: Site;
  readonly #journal: Journal;
  readonly #onRead: () => void;
  #borrowed: McpServer[] = [];

  /** `onRead` runs each time that the files have been read again, before any view hears of a change. */
  constructor(site: Site, journal: Journal, first: Config, reading: Reading, onRead: () => void) {
    this.current = first;
    this.#reading = reading;
    this.#site = site;
    this.#journal = journal;
    this.#onRead = onRead;
  }

  /** The files as they are now, without taking them up. A bad one is refused. */
  onDisk(): Config {
    return readConfig(this.#site, this.#journal.store.folder);
  }

  /** Says what has changed, but for `told`: the changes that the caller made, and announces itself. */
  reload(told: ChatChanges = {}, reading: Reading = new Reading(this.#site.places)): void {
    const before = this.current;
    this.current = this.#withBorrowed(readConfig(this.#site, this.#journal.store.folder, {}, reading));
    this.#reading = reading;
    this.#onRead();
    const { settings } = this.current;
    if (JSON.stringify(settings) !== JSON.stringify(before.settings))
      this.#journal.emit({ type: "settings/changed", settings });
    const news = changesBetween(before, this.current).filter(([key]) => !(key in told));
    if (news.length > 0)
      this.#journal.notice("warning", `The config has changed. ${news.map(([, text]) => text).join(" ")}`);
  }

  /** Sets the MCP servers that views lend. They are kept in memory alone, and a configured one of the same name wins. */
  borrow(servers: LentServer[]): void {
    const configured = this.current.mcpServers.filter((server) => !this.#borrowed.includes(server));
    this.#borrowed = activeMcpServers({ servers: servers.map((server) => ({ ...server, enabled: true })) });
    this.current = this.#withBorrowed({ ...this.current, mcpServers: configured });
    this.#onRead();
  }

  #withBorrowed(config: Config): Config {
    const added = this.#borrowed.filter(({ name }) => !config.mcpServers.some((server) => server.name === name));
    return { ...config, mcpServers: [...config.mcpServers, ...added] };
  }

  /** Takes up only the rules, so it is safe during a turn. */
  reloadRules(): void {
    const { user, project } = this.onDisk();
    const { current } = this;
    this.current = {
      ...current,
      user: { ...current.user, rules: user.rules },
      project: { ...current.project, rules: project.rules },
    };
  }

  plan(change: SettingsChange): ChatChanges {
    const { model } = this.current.settings;
    // Each view sends its flags as it attaches, and most name no model but the one in use.
    const needsFresh = change.tools || change.workspace || (change.model ?? model) !== model;
    return planChange(this.#site, this.#journal.store.folder, change, needsFresh ? undefined : this.#reading);
  }

  /** With `reading`, only the conversation's own file is read again. */
  save(changes: ChatChanges, reading?: Reading): void {
    if (Object.keys(changes).length === 0) return;
    this.#journal.store.updateConfig(changes);
    this.reload(changes, reading);
  }

  /** Reads no config again, so it is safe during a turn. */
  retitle(name: string): void {
    this.#journal.store.updateConfig({ name });
    const settings = { ...this.current.settings, title: name };
    this.current = { ...this.current, settings };
    this.#journal.emit({ type: "settings/changed", settings });
  }

  /** Saves the settings that so far came from defaults, so that they come back on resume. */
  pin(usable: string | undefined): void {
    this.save(this.#unpinned(this.current, usable));
  }

  /** For a new conversation: `save` and `pin` in one write. */
  saveFirst(changes: ChatChanges): void {
    const coming = readConfig(this.#site, this.#journal.store.folder, changes, this.#reading);
    const { model } = coming.settings;
    const unpinned = this.#unpinned(coming, model ? usableModel(model, coming.sources)?.id : undefined);
    this.save({ ...changes, ...unpinned }, this.#reading);
  }

  #unpinned({ settings, chat }: Config, usable: string | undefined): ChatChanges {
    const { workspace, allowHosts, toolFormat } = settings;
    // The default tools stay unsaid, so that gptme opens the conversation with its own.
    const tools = settings.tools === DEFAULT_TOOLS ? undefined : settings.tools;
    if (workspace === ownWorkspace(this.#journal.store.folder)) mkdirSync(workspace, { recursive: true });
    // The format follows the model, so the format is not saved before there is a model.
    const ofModel = usable ? { model: chat.model ?? usable, toolFormat } : {};
    return unsaved({ ...ofModel, tools, workspace, allowHosts: allowHosts ?? undefined }, chat);
  }
}

const ANNOUNCED = [
  ["model", "Model"],
  ["toolFormat", "Tool format"],
  ["workspace", "Workspace"],
  ["allowHosts", "Allowed hosts"],
] as const;

/** gptme saves its flags in `config.toml` before it finds the conversation locked, so these can change unasked. */
function changesBetween(before: Config, after: Config): [key: keyof ChatChanges, text: string][] {
  const changes: [keyof ChatChanges, string][] = [];
  const tools = describeToolChange(before.settings.tools, after.settings.tools);
  if (tools) changes.push(["tools", `Tools ${tools}. /tools sets them.`]);
  for (const [key, name] of ANNOUNCED) {
    const value = after.settings[key];
    if (`${before.chat[key]}` === `${after.chat[key]}` || `${before.settings[key]}` === `${value}`) continue;
    changes.push([key, `${name}: ${Array.isArray(value) ? value.join(", ") || "none" : (value ?? "not set")}.`]);
  }
  return changes;
}
