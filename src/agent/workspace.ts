import { statSync } from "node:fs";
import type { Site } from "../config/site.ts";
import { offeredTools } from "../tools/selection.ts";
import type { Tool } from "../tools/tool.ts";
import { Toolbox } from "../tools/toolbox.ts";
import type { Config } from "./config.ts";
import type { Journal } from "./journal.ts";
import { type BuiltPrompt, buildPrompt } from "./prompt/system.ts";

/**
 * All that depends on the directory that the agent works in: the shell, the MCP servers, the tools and the system
 * prompt. Another directory gets a new one of these, so no part can stay behind in the old directory.
 */
export class Workspace {
  readonly path: string;
  readonly toolbox: Toolbox;
  /** Resolves once each MCP server has connected or failed. */
  mcpReady: Promise<void> = Promise.resolve();
  readonly #site: Site;
  readonly #journal: Journal;
  #config: Config;
  #directory: string | null;
  #prompt: { inputs: string; built: Promise<BuiltPrompt> } | null = null;
  #connected = "[]";

  constructor(site: Site, journal: Journal, config: Config, previous?: Workspace) {
    this.path = config.settings.workspace;
    this.#site = site;
    this.#journal = journal;
    this.#config = config;
    this.#directory = identityOf(this.path);
    const options = {
      workspace: this.path,
      get folder(): string {
        return journal.store.folder;
      },
      home: site.places.home,
      env: site.env,
      allowHosts: () => this.#config.settings.allowHosts,
      shellTimeout: config.user.segue.shellTimeout,
      onJobs: (jobs: number) => journal.emit({ type: "jobs/changed", jobs }),
      warn: (text: string) => journal.notice("warning", text),
    };
    this.toolbox = previous?.toolbox.replaceWith(options) ?? new Toolbox(options);
    this.#connectMcp();
  }

  get exists(): boolean {
    return identityOf(this.path) !== null;
  }

  /** This workspace under a config that was read again, or a new one if the directory is another. */
  under(config: Config): Workspace {
    const { workspace: path } = config.settings;
    const directory = identityOf(path);
    // A directory that was removed and made again has the old one's name, and nothing else of it.
    const isRemade = directory !== null && this.#directory !== null && directory !== this.#directory;
    if (path !== this.path || isRemade) return new Workspace(this.#site, this.#journal, config, this);
    this.#config = config;
    this.#directory ??= directory;
    this.#connectMcp();
    return this;
  }

  tools(): { tools: Tool[]; lacking: string[] } {
    return offeredTools(this.#config.settings.tools, this.toolbox);
  }

  /** Built once for a set of inputs, so that the request's prefix stays the same and providers can cache it. */
  prompt(): Promise<BuiltPrompt> {
    const { user, project, chat, settings } = this.#config;
    const { places, env } = this.#site;
    const input = { workspace: this.path, agentPath: settings.agentPath, user, project, system: chat.systemPrompt };
    const inputs = JSON.stringify(input);
    if (this.#prompt?.inputs !== inputs) {
      const built = buildPrompt({ places, env, ...input }).then((prompt) => {
        for (const warning of prompt.warnings) this.#journal.notice("warning", warning);
        return prompt;
      });
      this.#prompt = { inputs, built };
    }
    return this.#prompt.built;
  }

  #connectMcp(): void {
    const servers = this.#config.mcpServers;
    if (JSON.stringify(servers) === this.#connected) return;
    this.#connected = JSON.stringify(servers);
    this.mcpReady = this.toolbox.connectMcp(servers);
  }
}

/** A process that stands in a removed directory keeps its inode in use, so a new directory gets another. */
function identityOf(path: string): string | null {
  try {
    const { dev, ino } = statSync(path);
    return `${dev} ${ino}`;
  } catch {
    return null;
  }
}
