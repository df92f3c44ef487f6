import { messageOf } from "../../protocol/refusal.ts";
import { difference } from "../files/diff.ts";
import type { PageSource } from "../web/readable.ts";

/** Work that does not yield, and can take longer than a host may be silent. Only plain data goes in and out. */
const chores = {
  difference: async (order: Parameters<typeof difference>[0]) => difference(order),
  pageText: async (page: PageSource) => (await import("../web/readable.ts")).pageText(page),
};

export type Chores = typeof chores;
export type Outcome = { value: unknown } | { failure: string };

export async function doChore({ name, input }: { name: keyof Chores; input: never }): Promise<Outcome> {
  try {
    return { value: await chores[name](input) };
  } catch (error) {
    return { failure: messageOf(error) };
  }
}
