import type { Site } from "../config/site.ts";
import type { Message } from "../protocol/message.ts";
import { messageCount } from "../protocol/state.ts";
import { identityOf } from "../tools/directory.ts";
import type { Limits } from "../tools/limits.ts";
import { offeredTools } from "../tools/selection.ts";
import type { Tool } from "../tools/tool.ts";
import { Toolbox, type ToolboxOptions } from "../tools/toolbox.ts";
import type { Config } from "./config.ts";
import type { Journal } from "./journal.ts";
import { type BuiltPrompt, buildPrompt } from "./prompt/system.ts";
import { knowsPython, knowsShell } from "./replaced.ts";
import { Library } from "./skills/library.ts";

/**
 * All that depends on the directory that the agent works in: the shell, the MCP servers, the tools and the system
 * prompt. Another directory gets a new one of these, so no part can stay behind in the old directory.
 */
export class Workspace {
  readonly path: string;
  readonly toolbox: Toolbox;
  readonly library: Library;
  /** Resolves once each MCP server has connected or failed. */
  mcpReady: Promise<void> = Promise.resolve();
  readonly #site: Site;
  readonly #journal: Journal;
  readonly #limits: Limits;
  #config: Config;
  #directory: string | null;
  #prompt: { inputs: string; built: Promise<BuiltPrompt> } | null = null;
  #connected = "[]";
  /** The built-in tools that can work here. Finding out searches the disk, so it is kept until the config is read again. */
  #available: Tool[] | undefined;

  constructor(site: Site, journal: Journal, config: Config, limits: Limits, previous?: Workspace) {
    this.path = config.settings.workspace;
    this.#site = site;
    this.#limits = limits;
    this.#journal = journal;
    this.#config = config;
    this.#directory = identityOf(this.path);
    this.library = new Library(
      site.places,
      () => this.#config,
      (text) => journal.notice("warning", text),
    );
    // A long log is not parsed yet.
    const count = messageCount(journal.state.history);
    const earlier = (): Message[] => journal.messages.slice(0, count);
    const options: ToolboxOptions = {
      workspace: this.path,
      get folder(): string {
        return journal.store.folder;
      },
      site,
      limits,
      shellTimeout: config.user.segue.shellTimeout,
      replacesShell: () => knowsShell(earlier()),
      todos: () => journal.state.todos ?? [],
      replacesPython: () => knowsPython(earlier()),
      onJobs: (jobs, usersJobs) => journal.emit({ type: "jobs/changed", jobs, usersJobs }),
      onJobExit: ({ line, status }) => journal.notice(status.endsWith(" 0") ? "info" : "warning", line),
      warn: (text) => journal.notice("warning", text),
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
    if (path !== this.path || isRemade) return new Workspace(this.#site, this.#journal, config, this.#limits, this);
    this.#config = config;
    this.#directory ??= directory;
    this.library.expire();
    this.#available = undefined;
    this.#connectMcp();
    return this;
  }

  tools(): { tools: Tool[]; lacking: string[] } {
    this.#available ??= this.toolbox.builtin.filter(({ unavailable }) => !unavailable?.());
    return offeredTools(this.#limits.tools?.() ?? this.#config.settings.tools, {
      builtin: this.#available,
      mcp: this.toolbox.mcp,
    });
  }

  /** For the system prompt: what the MCP servers say about those of their tools that are on offer. */
  serverInstructions(): string {
    return this.toolbox.mcpInstructions(this.tools().tools);
  }

  /** Logs, for the model's next step, what has become of the shell and its jobs. */
  tellNews(): void {
    const content = this.toolbox.shell.takeNews().join("\n");
    if (content !== "") this.#journal.record({ role: "system", content, hide: true });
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
    if (JSON.stringify(servers) === this.#connected) {
      this.toolbox.retryRemoteMcp();
      return;
    }
    this.#connected = JSON.stringify(servers);
    this.mcpReady = this.toolbox.connectMcp(servers);
  }
}
