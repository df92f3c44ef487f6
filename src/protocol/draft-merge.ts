import { newId } from "./id.ts";
import type { Draft } from "./state.ts";

export type Version = Pick<Draft, "id" | "text">;

/** One stretch of a text, and what replaces it. */
interface Splice {
  from: number;
  to: number;
  text: string;
}

/** Whether `after` is the same text worked on, and not another in its place. */
export function goesOn(before: string, after: string): boolean {
  if (before === "" || after === "") return false;
  const { from, to } = spliceOf(before, after);
  return 2 * (before.length - (to - from)) >= Math.min(before.length, after.length) || after.includes(before);
}

/**
 * Two views changed `base` without seeing each other. What either added is kept, and what either sent does not come
 * back. `baseIsSpent` says that the other view's leaving `base` behind loses nothing.
 */
export function mergeDrafts(base: Version, mine: Version, theirs: Version, baseIsSpent: boolean): Version {
  if (mine.text === theirs.text) return theirs;
  if (mine.id === theirs.id) {
    return { id: mine.id, text: bothChanges(mine.id === base.id ? base.text : "", theirs.text, mine.text) };
  }
  const theirsLeft = theirs.id === base.id ? addedTo(base.text, theirs.text) : theirs.text;
  const mineLeft = mine.id === base.id && baseIsSpent ? addedTo(base.text, mine.text) : mine.text;
  const text = joined(theirsLeft, mineLeft);
  return text === theirs.text ? theirs : { id: mine.id === base.id ? newId() : mine.id, text };
}

function bothChanges(base: string, theirs: string, mine: string): string {
  if (theirs === base || mine === base) return theirs === base ? mine : theirs;
  const [first, second] = [spliceOf(base, theirs), spliceOf(base, mine)].sort((a, b) => a.from - b.from) as [
    Splice,
    Splice,
  ];
  if (first.to > second.from) return joined(theirs, mine);
  const meet = first.from === second.to;
  const middle = meet
    ? joined(first.text, second.text, " ")
    : first.text + base.slice(first.to, second.from) + second.text;
  return base.slice(0, first.from) + middle + base.slice(second.to);
}

/** Where the change was more than an addition, the whole text stays, since no part of it makes sense alone. */
function addedTo(base: string, changed: string): string {
  const { from, to, text } = spliceOf(base, changed);
  return from === to || text === "" ? text.trimStart() : changed;
}

function joined(first: string, second: string, separator = "\n"): string {
  if (first.startsWith(second) || second.startsWith(first)) return first.length > second.length ? first : second;
  return /\s$/.test(first) || /^\s/.test(second) ? first + second : first + separator + second;
}

function spliceOf(before: string, after: string): Splice {
  const most = Math.min(before.length, after.length);
  let head = 0;
  while (head < most && before[head] === after[head]) head++;
  // Neither end may fall inside a surrogate pair.
  if (/[\ud800-\udbff]/.test(before[head - 1] ?? "")) head--;
  let tail = 0;
  while (tail < most - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  if (tail > 0 && /[\udc00-\udfff]/.test(before.at(-tail) ?? "")) tail--;
  return { from: head, to: before.length - tail, text: after.slice(head, after.length - tail) };
}
