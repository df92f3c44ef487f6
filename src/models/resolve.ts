import type { Lookup } from "../config/lookup.ts";
import { Refusal } from "../protocol/refusal.ts";
import { accountOf, accountsOf, isConfigured, type ModelSources } from "./account.ts";
import type { Model } from "./model.ts";
import { listedIds } from "./spec.ts";
import { targetOf } from "./target.ts";
import { tour } from "./tour.ts";

export type { ModelSources };

/** Checks the name, key and address. It asks the provider nothing, so a model that is not listed is allowed. */
export function resolveModel(typed: string, sources: ModelSources): Model {
  const wanted = typed.trim();
  if (wanted.toLowerCase() === tour.id) return tour;
  const [prefix = "", ...rest] = wanted.split("/");
  const account = accountOf(prefix, sources);
  if (!account) throw unknownProvider(wanted, prefix, sources);
  const name = rest.join("/") || account.defaultModel;
  if (!name) throw new Refusal("invalid", `${prefix} has no default model. Name one, as in ${prefix}/MODEL.`);

  const { lookup } = sources;
  const window = positiveSetting(lookup, "CONTEXT_LENGTH", /^\d+$/, "a whole number of tokens");
  const silence = positiveSetting(lookup, "LLM_API_TIMEOUT", /^\d+(\.\d+)?$/, "a number of seconds");
  const target = { ...targetOf(account, name, lookup), silence };
  const { id, spec } = target;
  return {
    id,
    facts: {
      contextWindow: window ?? spec.contextWindow,
      known: window !== undefined || spec.listed,
      maxOutput: spec.maxOutput,
      nativeCalls: account.hasNativeCalls?.(name) ?? true,
    },
    generate: async (...call) => (await import("./generate.ts")).generate(target, ...call),
  };
}

export function defaultModelName(sources: ModelSources): string | null {
  const chosen = sources.lookup("MODEL")?.trim() || sources.defaultModel;
  if (chosen) return chosen;
  const first = accountsOf(sources).find((account) => account.defaultModel && isConfigured(account));
  return first ? `${first.name}/${first.defaultModel}` : null;
}

function unknownProvider(wanted: string, prefix: string, sources: ModelSources): Refusal {
  const names = accountsOf(sources).map(({ name }) => name);
  const meant = listedIds().find((id) => id.slice(id.indexOf("/") + 1) === wanted);
  const advice = meant ? `Did you mean ${meant}?` : `Write provider/model, with one of: ${names.join(", ")}.`;
  return new Refusal("invalid", `Unknown model "${wanted}": there is no provider named "${prefix}". ${advice}`);
}

function positiveSetting(lookup: Lookup, name: string, form: RegExp, expected: string): number | undefined {
  const value = lookup(name)?.trim();
  if (!value) return undefined;
  if (form.test(value) && Number(value) > 0) return Number(value);
  throw new Refusal("invalid", `GPTME_${name} is "${value}". Expected ${expected}, above 0.`);
}
