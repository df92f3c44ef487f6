import type { Places } from "../config/places.ts";
import { configOf, storedIds } from "./list.ts";

/** A title is kept apart from those of this many of the newest conversations. */
const MOST_COMPARED = 200;

/** A title that tells a fork from its parent and its siblings; none if the parent has none. `name` is the user's choice. */
export function forkTitle(places: Places, parent: string | null, name?: string): string | undefined {
  if (name || parent === null) return name || undefined;
  const stem = parent.replace(/ \(fork( \d+)?\)$/, "");
  const newest = storedIds(places).slice(0, MOST_COMPARED);
  const taken = new Set([parent, ...newest.map(({ id }) => configOf(places, id).name)]);
  let title = `${stem} (fork)`;
  for (let count = 2; taken.has(title); count++) title = `${stem} (fork ${count})`;
  return title;
}
