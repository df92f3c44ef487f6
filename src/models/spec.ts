import type { Usage } from "../protocol/message.ts";
import { EFFORTS, type Effort } from "../protocol/state.ts";
import facts from "./facts.json" with { type: "json" };

/** Dollars a million tokens, for a request whose input is longer than `above`. */
type Price = [above: number, input: number, output: number, cacheRead: number, cacheWrite: number];
type Row = [contextWindow: number, maxOutput: number, traits: string, prices: Price[]];

/** What is known about one model. */
export interface ModelSpec {
  /** False when these are only defaults. */
  listed: boolean;
  contextWindow: number;
  maxOutput: number;
  vision: boolean;
  /** Empty for a model that does not reason. */
  efforts: readonly Effort[];
  /** Claude decides for itself how long to think, and takes no budget. */
  adaptive: boolean;
  /** The model refuses a temperature. */
  fixedSampling: boolean;
  prices: Price[];
}

/** A model that is not listed is sent all that was asked for; its provider says what it cannot take. */
const UNLISTED: Row = [128_000, 16_384, `vision ${EFFORTS.join(" ")}`, []];

const rows = facts.models as unknown as Record<string, Row>;

export function listedIds(): string[] {
  return Object.keys(rows);
}

/** A dated snapshot is taken to be like the model that it is a snapshot of. */
export function specOf(id: string): ModelSpec {
  const row = rows[id] ?? rows[id.replace(/-\d{4}-?\d\d-?\d\d$/, "")];
  const [contextWindow, maxOutput, words, prices] = row ?? UNLISTED;
  const traits = words.split(" ");
  return {
    listed: row !== undefined,
    contextWindow,
    maxOutput,
    vision: traits.includes("vision"),
    efforts: EFFORTS.filter((effort) => traits.includes(effort)),
    adaptive: traits.includes("adaptive"),
    fixedSampling: traits.includes("fixed"),
    prices,
  };
}

/** The least that the model offers at or above what was asked for. */
export function nearestEffort({ efforts }: ModelSpec, asked: Effort | undefined): Effort | undefined {
  return asked && (efforts.find((effort) => EFFORTS.indexOf(effort) >= EFFORTS.indexOf(asked)) ?? efforts.at(-1));
}

export function costOf({ prices }: ModelSpec, usage: Usage): number | undefined {
  const { input_tokens: fresh = 0, output_tokens: made = 0 } = usage;
  const { cache_read_tokens: read = 0, cache_creation_tokens: written = 0 } = usage;
  const price = prices.findLast(([above]) => above === 0 || fresh + read + written > above);
  if (!price) return undefined;
  const [, input, output, cacheRead, cacheWrite] = price;
  return (fresh * input + made * output + read * (cacheRead || input) + written * (cacheWrite || input)) / 1e6;
}
