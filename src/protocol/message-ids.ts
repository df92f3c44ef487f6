import { newId } from "./id.ts";
import type { Message } from "./message.ts";

/**
 * The ids of the messages from `from` up to `to`. A message that was stored without one is known by its timestamp,
 * and the second of two with the same timestamp by `~1` after it, so no file is rewritten to give it an id.
 */
export function idsOf(log: readonly Message[], from = 0, to: number = log.length): string[] {
  const twins = new Map(log.slice(from, to).map((message) => [stemOf(message), 0]));
  const ids: string[] = [];
  for (let at = 0; at < to; at++) {
    const stem = stemOf(log[at] as Message);
    const earlier = twins.get(stem);
    if (earlier === undefined) continue;
    twins.set(stem, earlier + 1);
    if (at >= from) ids.push(earlier === 0 ? stem : `${stem}~${earlier}`);
  }
  return ids;
}

export function lastId(log: readonly Message[]): string | null {
  return log.length === 0 ? null : (idsOf(log, log.length - 1)[0] ?? null);
}

/** -1 when the log has no such message. */
export function indexOfId(log: readonly Message[], id: string): number {
  const [, stem = id, twin = "0"] = /^(.*)~(\d+)$/.exec(id) ?? [];
  let toPass = Number(twin);
  return log.findIndex((message) => stemOf(message) === stem && toPass-- === 0);
}

/** Only a message that is marked as Segue's gets an id stored, since that mark changes how a reply is read. */
export function withId(message: Message): Message {
  const own = message.metadata?.segue;
  return !own || own.id ? message : { ...message, metadata: { ...message.metadata, segue: { id: newId(), ...own } } };
}

/** A call is known by the message that holds it, and its place among that message's calls. */
export function callId(message: string, position: number): string {
  return `${message}-${position}`;
}

function stemOf({ metadata, timestamp }: Message): string {
  const stored = metadata?.segue?.id;
  return typeof stored === "string" ? stored : (timestamp ?? "untimed");
}
