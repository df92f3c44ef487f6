import { messageOf } from "../protocol/refusal.ts";
import type { SettingsChange } from "../protocol/requests.ts";
import type { ContextUse, ConversationState } from "../protocol/state.ts";
import type { ChatChanges } from "../store/chat-config.ts";
import type { ConversationStore } from "../store/conversation-store.ts";
import { Approvals } from "./approvals.ts";
import { Checkpoint } from "./checkpoint.ts";
import { contextUse } from "./context/use.ts";
import { Equipment } from "./equipment.ts";
import { Journal } from "./journal.ts";
import { PromptQueue } from "./queue.ts";
import { planChange, readLayers, type Surroundings } from "./settings.ts";
import { giveTitle } from "./title.ts";
import { Turns } from "./turns.ts";

const SETTING_NAMES: Partial<Record<keyof ChatChanges, string>> = {
  toolFormat: "tool format",
  agentPath: "agent path",
  allowHosts: "allowed hosts",
  systemPrompt: "system prompt",
};

/** Measuring waits this long, so that it holds up neither the first snapshot nor a burst of messages. */
const MEASURE_AFTER_MS = 30;

/** A live conversation: the parts that a host and its commands work on. */
export class Conversation {
  readonly journal: Journal;
  readonly equipment: Equipment;
  readonly approvals: Approvals;
  readonly queue: PromptQueue;
  readonly turns: Turns;
  readonly #checkpoint: Checkpoint;
  readonly #closing = new AbortController();
  #titleAsked = false;
  #measuring: NodeJS.Timeout | undefined;

  constructor(store: ConversationStore, surroundings: Surroundings) {
    const layers = readLayers(surroundings);
    const journal = new Journal(store, layers.settings);
    this.journal = journal;
    this.equipment = new Equipment(surroundings, layers, journal);
    this.approvals = new Approvals(journal);
    this.#checkpoint = new Checkpoint(journal);
    this.queue = new PromptQueue(journal, this.#checkpoint);
    const { equipment, approvals, queue } = this;
    this.turns = new Turns({ journal, equipment, approvals, queue, checkpoint: this.#checkpoint }, () =>
      this.#nameOnce(),
    );
    journal.subscribe(({ type }) => {
      if (type.startsWith("history/") || type === "settings/changed") this.measureSoon();
    });
    void equipment.mcpReady.then(() => this.measureSoon());
  }

  get state(): ConversationState {
    return this.journal.state;
  }

  /** Checks a change now, and makes it between turns, telling every view. Returns whether it is made already. */
  change(change: SettingsChange): boolean {
    const { approvalMode } = change;
    const { modeChoices } = this.approvals;
    const plan = (): ChatChanges => planChange(this.equipment.surroundings, change);
    if (Object.keys(plan()).length === 0 && !approvalMode && !this.turns.busy) return true;
    return this.turns.betweenTurns(() => {
      const changes = plan();
      this.equipment.save(changes);
      const told = Object.entries(changes).map(describeChange);
      const overruled = approvalMode === "auto" && this.approvals.modeChoices !== modeChoices;
      if (approvalMode && !overruled && approvalMode !== this.state.permissions.mode) {
        this.approvals.set({ mode: approvalMode });
        told.push(`approvals: ${approvalMode}`);
      }
      if (told.length > 0) this.journal.notice("info", `Changed ${told.join("; ")}`);
    });
  }

  async measure(): Promise<ContextUse> {
    const { journal, equipment } = this;
    const context = await contextUse(journal, equipment, equipment.modelProblem() === null ? equipment.model() : null);
    if (JSON.stringify(context) !== JSON.stringify(this.state.context))
      journal.emit({ type: "context/changed", context });
    return context;
  }

  measureSoon(): void {
    if (this.#closing.signal.aborted) return;
    this.#measuring ??= setTimeout(() => {
      this.#measuring = undefined;
      this.measure().catch((error) => this.journal.notice("warning", messageOf(error)));
    }, MEASURE_AFTER_MS);
  }

  /** Ends the turn and the tools, and writes what is owed. The store stays open. */
  async stop(): Promise<void> {
    this.#closing.abort();
    clearTimeout(this.#measuring);
    this.turns.interrupt();
    await this.turns.stop();
    await this.equipment.toolbox.close();
    try {
      this.journal.catchUp();
    } catch (error) {
      this.journal.notice("error", messageOf(error));
    }
    this.#checkpoint.flush();
  }

  #nameOnce(): void {
    const { title, model } = this.state.settings;
    if (this.#titleAsked || title !== null || model === "tour") return;
    this.#titleAsked = true;
    void giveTitle(this.journal, this.equipment, this.#closing.signal);
  }
}

function describeChange([key, value]: [string, unknown]): string {
  const name = SETTING_NAMES[key as keyof ChatChanges] ?? key;
  if (key === "systemPrompt") return name;
  return `${name}: ${Array.isArray(value) ? value.join(", ") || "none" : value}`;
}
