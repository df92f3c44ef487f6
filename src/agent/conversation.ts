import type { Site } from "../config/site.ts";
import { messageOf } from "../protocol/refusal.ts";
import type { SettingsChange } from "../protocol/requests.ts";
import type { ContextUse, ConversationState } from "../protocol/state.ts";
import { can } from "../protocol/views.ts";
import type { ChatChanges } from "../store/chat-config.ts";
import type { ConversationStore } from "../store/conversation-store.ts";
import { Approvals } from "./approvals.ts";
import { Autosave } from "./autosave.ts";
import { Changes } from "./changes/changes.ts";
import { type Reading, readConfig } from "./config.ts";
import { contextUse } from "./context/use.ts";
import { reportingErrors } from "./failure.ts";
import { Hooks } from "./hooks/hooks.ts";
import { Journal } from "./journal.ts";
import { LiveLimits } from "./limits.ts";
import { LiveConfig } from "./live-config.ts";
import { Models } from "./models.ts";
import { Modes } from "./modes.ts";
import { PromptQueue } from "./queue.ts";
import type { Parts } from "./scope.ts";
import { requireNoChangeOfRights } from "./subagents/lineage.ts";
import type { LiveLineage } from "./subagents/live-lineage.ts";
import { giveTitle } from "./title.ts";
import { Turns } from "./turns.ts";
import { Workspace } from "./workspace.ts";

const SETTING_NAMES: Partial<Record<keyof ChatChanges, string>> = {
  toolFormat: "tool format",
  agentPath: "agent path",
  allowHosts: "allowed hosts",
  systemPrompt: "system prompt",
};

/** Measuring waits this long, so that it holds up neither the first snapshot nor a burst of messages. */
const MEASURE_AFTER_MS = 30;

/** A live conversation: the parts that a host and its commands work on. */
export class Conversation implements Parts {
  readonly site: Site;
  readonly journal: Journal;
  readonly config: LiveConfig;
  readonly models: Models;
  workspace: Workspace;
  readonly modes: Modes;
  readonly changes: Changes;
  readonly hooks: Hooks;
  readonly approvals: Approvals;
  readonly autosave: Autosave;
  readonly queue: PromptQueue;
  readonly turns: Turns;
  /** Set in a subagent. */
  lineage?: LiveLineage;
  readonly #closing = new AbortController();
  #titleAsked = false;
  #measuring: NodeJS.Timeout | undefined;

  constructor(store: ConversationStore, site: Site, reading: Reading) {
    const config = readConfig(site, store.folder, {}, reading);
    const journal = new Journal(store, config.settings);
    this.site = site;
    this.journal = journal;
    const limits = new LiveLimits(this, () => this.turns.authority);
    this.workspace = new Workspace(site, journal, config, limits);
    this.config = new LiveConfig(site, journal, config, reading, () => {
      const { mcpReady } = this.workspace;
      this.workspace = this.workspace.under(this.config.current);
      if (this.workspace.mcpReady !== mcpReady) void this.workspace.mcpReady.then(() => this.measureSoon());
    });
    this.models = new Models(this.config);
    this.autosave = new Autosave(journal);
    this.modes = new Modes(this);
    this.changes = new Changes(this);
    this.hooks = new Hooks(this);
    this.approvals = new Approvals(this);
    this.queue = new PromptQueue(journal, this.autosave);
    this.turns = new Turns(this, () => this.#nameOnce());
    journal.subscribe(({ type }) => {
      if (type.startsWith("history/") || type === "settings/changed" || type === "tool/subagent") this.measureSoon();
      if (type === "views/changed") this.measureSoon();
      if (type === "tool/ended") limits.forgetAnswers();
    });
    void this.workspace.mcpReady.then(() => this.measureSoon());
  }

  get state(): ConversationState {
    return this.journal.state;
  }

  /** Checks a change now, and makes it between turns, telling every view. Returns whether it is made already. */
  change(change: SettingsChange): boolean {
    const { approvalMode, maxCost } = change;
    if (this.lineage) requireNoChangeOfRights(this.lineage.parent, change, this.workspace.path);
    const { choices } = this.modes;
    const { permissions } = this.state;
    if (maxCost) this.journal.emit({ type: "permissions/changed", permissions: { ...permissions, maxCost } });
    const plan = (): ChatChanges => this.config.plan(change);
    if (Object.keys(plan()).length === 0 && !approvalMode && !this.turns.busy) return true;
    return this.turns.betweenTurns(() => {
      const changes = plan();
      this.config.save(changes);
      const told = Object.entries(changes).map(describeChange);
      const overruled = approvalMode === "auto" && this.modes.choices !== choices;
      if (approvalMode && !overruled) {
        if (approvalMode !== this.state.permissions.mode) told.push(`approvals: ${approvalMode}`);
        this.modes.choose(approvalMode);
      }
      if (told.length > 0) this.journal.notice("info", `Changed ${told.join("; ")}`);
    });
  }

  /** Makes a conversation that began as a subagent that of `parent` or, with none, an ordinary one for good. */
  async retie(parent: string | undefined): Promise<void> {
    const { LiveLineage } = await import("./subagents/live-lineage.ts");
    const { kin } = this.autosave;
    if (!kin) return;
    if (parent === undefined) {
      this.autosave.kin = undefined;
      this.turns.betweenTurns(() => {
        this.lineage?.end();
        this.lineage = undefined;
      });
    } else if (this.lineage) this.lineage.follow(parent);
    else {
      this.turns.requireIdle("A subagent's task");
      this.lineage = new LiveLineage(this, { ...kin, parent });
    }
    this.autosave.write();
  }

  /** Tells those that know this conversation as `from` its new name or, with none, that it is deleted. */
  async retieSubagents(from: string, to?: string): Promise<void> {
    await (await import("../client/retie.ts")).retieSubagents(this.site, from, to);
  }

  async measure(): Promise<ContextUse> {
    const { journal } = this;
    const context = await contextUse(this, this.models.usable());
    if (JSON.stringify(context) !== JSON.stringify(this.state.context))
      journal.emit({ type: "context/changed", context });
    return context;
  }

  measureSoon(): void {
    const { views, context } = this.state;
    // Measuring parses the rest of a long log, which waits until a view has its end. Otherwise it begins with the first
    // view that shows the result, and goes on so that the next one finds no stale figure.
    const isWanted = this.journal.store.tail ? views.length > 0 : context || views.some((view) => can(view, "answer"));
    if (this.#closing.signal.aborted || !isWanted) return;
    this.#measuring ??= setTimeout(async () => {
      const { journal } = this;
      const wasUnparsed = journal.store.tail !== undefined;
      await journal.store.parseRest();
      if (this.#closing.signal.aborted) return;
      // Damage in the rest is set aside now.
      if (wasUnparsed && !this.turns.busy) reportingErrors(journal, () => journal.catchUp());
      this.#measuring = undefined;
      this.measure().catch((error) => journal.notice("warning", messageOf(error)));
    }, MEASURE_AFTER_MS);
  }

  /** Ends the turn and the tools, and writes what is owed. The store stays open. */
  async stop(): Promise<void> {
    this.#closing.abort();
    clearTimeout(this.#measuring);
    this.turns.interrupt();
    await this.turns.stop();
    await this.hooks.endSession();
    await Promise.all([this.workspace.toolbox.close(), this.changes.stop()]);
    try {
      this.journal.catchUp();
    } catch (error) {
      this.journal.notice("error", messageOf(error));
    }
    this.autosave.flush();
  }

  #nameOnce(): void {
    const { title, model } = this.state.settings;
    if (this.#titleAsked || title !== null || model === "tour") return;
    this.#titleAsked = true;
    void giveTitle(this, this.#closing.signal);
  }
}

function describeChange([key, value]: [string, unknown]): string {
  const name = SETTING_NAMES[key as keyof ChatChanges] ?? key;
  if (key === "systemPrompt") return name;
  return `${name}: ${Array.isArray(value) ? value.join(", ") || "none" : (value ?? "default")}`;
}
