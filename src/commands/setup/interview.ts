import { accountOf, type ModelSources } from "../../models/account.ts";
import { discoverModels } from "../../models/catalog.ts";
import { ModelFailure } from "../../models/model.ts";
import { local } from "../../models/providers/local.ts";
import type { Provider } from "../../models/providers/provider.ts";
import type { Question } from "../../protocol/outcome.ts";

const OLLAMA_ADDRESS = "http://localhost:11434/v1";
/** A longer list is quicker to type from than to choose from. */
const MOST_CHOICES = 30;

/** The user has dismissed a question, or stopped a wait. */
export class Cancelled extends Error {}

/** Each throws `Cancelled`. */
export interface Talk {
  ask(question: Question): Promise<string>;
  wait<Value>(work: (signal: AbortSignal) => Promise<Value>): Promise<Value>;
}

/** Gathers the settings that one provider needs. */
export class Interview {
  /** What is to be saved. */
  readonly settings: Record<string, string> = {};
  /** The config as it would be then. */
  readonly sources: ModelSources;
  readonly #provider: Provider;
  readonly #talk: Talk;

  constructor(provider: Provider, sources: ModelSources, talk: Talk) {
    this.#provider = provider;
    this.#talk = talk;
    this.sources = { ...sources, lookup: (name) => this.settings[name] ?? sources.lookup(name) };
  }

  /** Returns the model, as `provider/name`. */
  async hold(): Promise<string> {
    const { name, address, addressSetting, keyOptional, defaultModel } = this.#provider;
    if (address === null && addressSetting) await this.#askAddress(addressSetting);
    if (!keyOptional) await this.#askKey();
    const model = defaultModel ?? (await this.#askModel());
    return this.#provider === local && model.startsWith("local/") ? model : `${name}/${model}`;
  }

  /** Does work that the user can stop. If a server turns out to want a key, asks for one and does it again. */
  async attempt<Value>(work: (signal: AbortSignal) => Promise<Value>): Promise<Value> {
    try {
      return await this.#talk.wait(work);
    } catch (error) {
      const wantsKey = error instanceof ModelFailure && error.kind === "auth";
      if (!wantsKey || this.settings[this.#provider.keySetting]) throw error;
      await this.#askKey();
      return this.#talk.wait(work);
    }
  }

  async #askAddress(setting: string): Promise<void> {
    const { label, keySetting } = this.#provider;
    const isLocal = this.#provider === local;
    const saved = this.sources.lookup(setting);
    const usual = saved ?? (isLocal ? OLLAMA_ADDRESS : undefined);
    const what = isLocal ? "The server's address" : `Your ${label} endpoint`;
    const typed = await this.#askText(usual ? `${what} (Enter for ${usual})` : what, usual);
    const address = /^https?:\/\//i.test(typed) ? typed : `${isLocal ? "http" : "https"}://${typed}`;
    this.settings[setting] = address;
    // A key that was saved for one address is not offered to another.
    if (address !== saved && this.sources.lookup(keySetting)) this.settings[keySetting] = "";
  }

  async #askKey(): Promise<void> {
    const { name, label, keySetting, keyOptional, address } = this.#provider;
    const account = accountOf(name, this.sources);
    const elsewhere = address !== null && account?.moved ? ` (${account.addressPlace} says where it is sent)` : "";
    const text = keyOptional ? "The server wants a key. Its API key" : `Your ${label} API key${elsewhere}`;
    this.settings[keySetting] = await this.#askText(text, undefined, true);
  }

  async #askModel(): Promise<string> {
    const { name, hasDeployments } = this.#provider;
    if (hasDeployments) return this.#askText("The deployment's name");
    const served = await this.attempt((signal) => discoverModels(name, this.sources, signal)).catch((error) => {
      // A server may well answer prompts and have no list.
      if (error instanceof ModelFailure && error.kind !== "unreachable" && error.kind !== "auth") return [];
      throw error;
    });
    if (served.length === 0) return this.#askText("The model's name");
    if (served.length > MOST_CHOICES) return this.#askText(`The model's name, such as ${served[0]}`);
    return this.#talk.ask({
      kind: "choice",
      text: "Which model?",
      choices: served.map((value) => ({ value, label: value })),
    });
  }

  async #askText(text: string, usual?: string, secret?: boolean): Promise<string> {
    const answer = (await this.#talk.ask({ kind: "text", text, secret })).trim() || usual;
    if (!answer) throw new Cancelled();
    return answer;
  }
}
