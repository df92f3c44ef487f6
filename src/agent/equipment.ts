import { mkdirSync } from "node:fs";
import type { Model } from "../models/model.ts";
import { resolveModel } from "../models/resolve.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { ChatChanges } from "../store/chat-config.ts";
import { DEFAULT_TOOLS, offeredTools } from "../tools/selection.ts";
import type { Tool } from "../tools/tool.ts";
import { Toolbox } from "../tools/toolbox.ts";
import type { Journal } from "./journal.ts";
import { type BuiltPrompt, buildPrompt } from "./prompt/system.ts";
import { type Layers, ownWorkspace, readLayers, type Surroundings, unsaved } from "./settings.ts";

export const NO_MODEL =
  "No model is set. Type /setup to connect one, or /model tour to look around.\n" +
  "Or set ANTHROPIC_API_KEY, OPENAI_API_KEY, or OPENAI_BASE_URL and -m local/X.";

/** What the agent works with: its settings, model, tools and system prompt, as the config files make them. */
export class Equipment {
  readonly surroundings: Surroundings;
  readonly toolbox: Toolbox;
  layers: Layers;
  /** Resolves once each MCP server has connected or failed. */
  mcpReady: Promise<void> = Promise.resolve();
  /** The real windows of models that have said so in an overflow error. */
  readonly learnedWindows = new Map<string, number>();
  readonly #journal: Journal;
  #prompt: { inputs: string; built: Promise<BuiltPrompt> } | null = null;
  #connected = "[]";

  constructor(surroundings: Surroundings, layers: Layers, journal: Journal) {
    this.surroundings = surroundings;
    this.layers = layers;
    this.#journal = journal;
    this.toolbox = new Toolbox({
      workspace: () => this.layers.settings.workspace,
      folder: surroundings.folder,
      home: surroundings.places.home,
      env: surroundings.env,
      allowHosts: () => this.layers.settings.allowHosts,
      shellTimeout: layers.user.segue.shellTimeout,
      onJobs: (jobs) => journal.emit({ type: "jobs/changed", jobs }),
      warn: (text) => journal.notice("warning", text),
    });
    this.#connectMcp();
  }

  model(name: string | null = this.layers.settings.model): Model {
    if (name === null) throw new Refusal("invalid", NO_MODEL);
    const model = resolveModel(name, this.layers.sources);
    const contextWindow = this.learnedWindows.get(model.id);
    if (!contextWindow) return model;
    return {
      id: model.id,
      facts: { ...model.facts, contextWindow, known: true },
      generate: model.generate.bind(model),
    };
  }

  tools(): { tools: Tool[]; lacking: string[] } {
    return offeredTools(this.layers.settings.tools, this.toolbox);
  }

  /** Built once for a set of inputs, so that the request's prefix stays the same and providers can cache it. */
  prompt(): Promise<BuiltPrompt> {
    const { user, project, chat, settings } = this.layers;
    const { places, env } = this.surroundings;
    const input = {
      workspace: settings.workspace,
      agentPath: settings.agentPath,
      user,
      project,
      system: chat.systemPrompt,
    };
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

  save(changes: ChatChanges): void {
    if (Object.keys(changes).length === 0) return;
    this.#journal.store.updateConfig(changes);
    this.reload();
  }

  /** Reads no config again, so it is safe during a turn. */
  retitle(name: string): void {
    this.#journal.store.updateConfig({ name });
    const settings = { ...this.layers.settings, title: name };
    this.layers = { ...this.layers, settings };
    this.#journal.emit({ type: "settings/changed", settings });
  }

  /** Saves the settings that so far came from defaults, so that they come back on resume. */
  pin(): void {
    const { settings, chat } = this.layers;
    const { workspace, allowHosts, toolFormat } = settings;
    // gptme refuses a conversation that lists `browser` unless it has a browser installed, so the default stays unsaid.
    const tools = settings.tools === DEFAULT_TOOLS ? undefined : settings.tools;
    if (workspace === ownWorkspace(this.surroundings.folder)) mkdirSync(workspace, { recursive: true });
    // The format follows the model, so it waits for one.
    const ofModel = this.modelProblem() === null ? { model: chat.model ?? this.model().id, toolFormat } : {};
    this.save(unsaved({ ...ofModel, tools, workspace, allowHosts: allowHosts ?? undefined }, chat));
  }

  /** Why no request can be made, if none can. */
  modelProblem(): string | null {
    try {
      this.model();
      return null;
    } catch (error) {
      if (error instanceof Refusal) return error.message;
      throw error;
    }
  }

  reload(): void {
    const before = this.layers.settings;
    this.layers = readLayers(this.surroundings);
    const { settings } = this.layers;
    if (settings.workspace !== before.workspace) this.toolbox.resetShell();
    this.#connectMcp();
    if (JSON.stringify(settings) !== JSON.stringify(before)) this.#journal.emit({ type: "settings/changed", settings });
  }

  #connectMcp(): void {
    const servers = this.layers.mcpServers;
    if (JSON.stringify(servers) === this.#connected) return;
    this.#connected = JSON.stringify(servers);
    this.mcpReady = this.toolbox.connectMcp(servers);
  }
}
