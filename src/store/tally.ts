import type { Message } from "../protocol/message.ts";

type Log = readonly Message[];

/** What follows from a log, message by message. The store's log grows in place, so only its new messages are read. */
export function tally<Value>(
  first: Value,
  next: (value: Value, message: Message, index: number) => Value,
): (log: Log) => Value {
  const known = new WeakMap<Log, { length: number; value: Value }>();
  return (log) => {
    let { length, value } = known.get(log) ?? { length: 0, value: first };
    for (; length < log.length; length++) value = next(value, log[length] as Message, length);
    known.set(log, { length, value });
    return value;
  };
}

/** `findLastIndex`, for what each step asks and a long stretch of the log may lack. */
export function lastIndexWhere(matches: (message: Message) => unknown): (log: Log) => number {
  return tally(-1, (found, message, index) => (matches(message) ? index : found));
}
