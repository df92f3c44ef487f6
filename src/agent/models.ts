import { askServers, type Served } from "../models/catalog.ts";
import type { Model } from "../models/model.ts";
import { type ModelSources, resolveModel } from "../models/resolve.ts";
import { isRefusal, Refusal } from "../protocol/refusal.ts";
import type { LiveConfig } from "./live-config.ts";

export const NO_MODEL =
  "No model is set. Type /setup to connect one, or /model tour to look around.\n" +
  "Or set ANTHROPIC_API_KEY, OPENAI_API_KEY, or OPENAI_BASE_URL and -m local/X.";

/** Completions wait for the servers, and are asked for at each key. */
const SERVERS_WAIT_MS = 2000;
const SERVED_FRESH_MS = 30_000;

/** The models that a conversation can ask, as its config makes them. */
export class Models {
  /** The models of which the user has been told that no price is known. */
  readonly toldUnpriced = new Set<string>();
  readonly #config: LiveConfig;
  readonly #learnedWindows = new Map<string, number>();
  /** Each step asks several times. */
  #last: { name: string; sources: ModelSources; model: Model } | undefined;
  #served: { answers: Promise<Served[]>; sources: ModelSources; at: number } | undefined;

  constructor(config: LiveConfig) {
    this.#config = config;
  }

  /** The conversation's model, or the named one. Refused if no request could be made to it. */
  get(name: string | null = this.#config.current.settings.model): Model {
    if (name === null) throw new Refusal("invalid", NO_MODEL);
    const { sources } = this.#config.current;
    if (this.#last?.name !== name || this.#last.sources !== sources)
      this.#last = { name, sources, model: resolveModel(name, sources) };
    const { model } = this.#last;
    const contextWindow = this.#learnedWindows.get(model.id);
    if (!contextWindow) return model;
    return {
      id: model.id,
      facts: { ...model.facts, contextWindow, known: true },
      generate: model.generate.bind(model),
    };
  }

  usable(): Model | null {
    return this.problem() === null ? this.get() : null;
  }

  /** Why no request can be made, if none can. */
  problem(): string | null {
    try {
      this.get();
      return null;
    } catch (error) {
      if (isRefusal(error)) return error.message;
      throw error;
    }
  }

  /** What the user's own servers have, as they said a moment ago or, with `afresh`, now. */
  served(afresh = false): Promise<Served[]> {
    const { sources } = this.#config.current;
    if (afresh || this.#served?.sources !== sources || Date.now() - this.#served.at > SERVED_FRESH_MS) {
      this.#served = { answers: askServers(sources, AbortSignal.timeout(SERVERS_WAIT_MS)), sources, at: Date.now() };
    }
    return this.#served.answers;
  }

  /** A model has stated its real window in an overflow error. */
  learnWindow(id: string, tokens: number): void {
    this.#learnedWindows.set(id, tokens);
  }
}
