import type {
  AvailableCommand,
  SessionConfigOption,
  SessionConfigSelectOption,
  SessionModeState,
  SessionUpdate,
} from "@agentclientprotocol/sdk";
import type { Link } from "../../protocol/link.ts";
import { APPROVAL_MODES, MODE_TEXTS } from "../../protocol/permissions.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { EFFORTS } from "../../protocol/state.ts";
import { todosInSight } from "../../protocol/todos/progress.ts";
import type { Thread } from "./thread.ts";

/** Stands for a setting that has no value. It is listed only then, since a setting cannot be unset. */
const UNSET = "default";

const MODES = APPROVAL_MODES.map((id) => ({ id, name: MODE_TEXTS[id].label, description: MODE_TEXTS[id].meaning }));

/** What the editor shows beside the thread: modes, options, commands, the plan, the title and the context's use. */
export class Controls {
  readonly #link: Link;
  readonly #thread: Thread;
  /** The last update of each kind, as JSON. */
  readonly #sent = new Map<string, string>();
  #models: SessionConfigSelectOption[] = [];
  #commands: AvailableCommand[] = [];

  constructor(link: Link, thread: Thread) {
    this.#link = link;
    this.#thread = thread;
    this.#isNews({ sessionUpdate: "plan", entries: [] });
  }

  get options(): SessionConfigOption[] {
    const { permissions, settings } = this.#link.state;
    const modes = MODES.map(({ id, ...texts }) => ({ value: id, ...texts }));
    const efforts = EFFORTS.map((value) => ({ value, name: value }));
    return [
      select("mode", "Approvals", "mode", permissions.mode, modes),
      select("model", "Model", "model", settings.model, this.#models, "no model"),
      select("effort", "Effort", "thought_level", settings.effort, efforts, "default effort"),
    ];
  }

  /** For the answer that opens a session. */
  opening(): { modes: SessionModeState; configOptions: SessionConfigOption[] } {
    const modes = { currentModeId: this.#link.state.permissions.mode, availableModes: MODES };
    const configOptions = this.options;
    this.#isNews({ sessionUpdate: "current_mode_update", currentModeId: modes.currentModeId });
    this.#isNews({ sessionUpdate: "config_option_update", configOptions });
    return { modes, configOptions };
  }

  /** The command that makes a choice; `null` if that changes nothing. */
  commandFor(option: string, value: string): string | null {
    const among = (values: readonly string[], command: string): string => {
      if (values.includes(value)) return `${command} ${value}`;
      throw new Refusal("invalid", `There is no ${option} "${value}". Choose from: ${values.join(", ")}.`);
    };
    if (option === "mode") return among(APPROVAL_MODES, "/approvals");
    if (option !== "model" && option !== "effort")
      throw new Refusal("invalid", `There is no option "${option}". Choose from: mode, model, effort.`);
    const { settings, turn } = this.#link.state;
    if (value === (settings[option] ?? UNSET) && (!turn || value === UNSET)) return null;
    return option === "model" ? `/model ${value}` : among(EFFORTS, "/effort");
  }

  async loadCommands(): Promise<void> {
    const { items } = await this.#link.request("input/complete", { text: "/" });
    this.#commands = items.map(({ value, label = value, summary = "" }) => {
      const hint = label.slice(value.length).trim();
      return { name: value.slice(1), description: summary, input: hint ? { hint } : undefined };
    });
  }

  async loadModels(): Promise<void> {
    const { items } = await this.#link.request("input/complete", { text: "/model " });
    this.#models = items
      .map(({ value, summary }) => ({ value, name: value, description: summary?.replace(/^current( · )?/, "") }))
      .sort((a, b) => (a.value < b.value ? -1 : 1));
  }

  show(): void {
    const { state, machine } = this.#link;
    const { context, permissions, settings } = state;
    const entries = todosInSight(state).map(({ text, state: status }) => ({
      content: status === "paused" ? `${text} (paused)` : text,
      status: status === "paused" ? ("pending" as const) : status,
      priority: "medium" as const,
    }));
    const updates: SessionUpdate[] = [
      { sessionUpdate: "available_commands_update", availableCommands: this.#commands },
      { sessionUpdate: "current_mode_update", currentModeId: permissions.mode },
      { sessionUpdate: "config_option_update", configOptions: this.options },
      { sessionUpdate: "plan", entries },
    ];
    const title = machine ? `(on ${machine.name}) ${settings.title ?? state.id}` : settings.title;
    if (title !== null || this.#sent.has("session_info_update"))
      updates.push({ sessionUpdate: "session_info_update", title });
    if (context) {
      const cost = context.spent.cost === null ? undefined : { amount: context.spent.cost, currency: "USD" };
      updates.push({ sessionUpdate: "usage_update", used: Math.round(context.used), size: context.window, cost });
    }
    for (const update of updates) if (this.#isNews(update)) this.#thread.send(update);
  }

  #isNews(update: SessionUpdate): boolean {
    const json = JSON.stringify(update);
    const isNews = this.#sent.get(update.sessionUpdate) !== json;
    this.#sent.set(update.sessionUpdate, json);
    return isNews;
  }
}

function select(
  id: string,
  name: string,
  category: string,
  current: string | null,
  known: SessionConfigSelectOption[],
  unsetName = UNSET,
): SessionConfigOption {
  const currentValue = current ?? UNSET;
  const isKnown = known.some(({ value }) => value === currentValue);
  const options = isKnown ? known : [{ value: currentValue, name: current ?? unsetName }, ...known];
  return { type: "select", id, name, category, currentValue, options };
}
