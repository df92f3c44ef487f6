import * as z from "zod/mini";
import { isTable, type Table } from "../config/toml.ts";
import { asciiJson, isTooDeep, tryJson } from "../protocol/json.ts";
import { limits } from "../protocol/limits.ts";
import type { Message } from "../protocol/message.ts";
import { Refusal } from "../protocol/refusal.ts";
import { LONG_TEXT, pauseIfLong } from "./steps.ts";

const TIMESTAMP = z.iso.datetime({ local: true, offset: true });
const TOKEN_COUNTS = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_creation_tokens"];

const isText = (value: unknown): boolean => typeof value === "string";
const isNumber = (value: unknown): boolean => typeof value === "number";
const isTexts = (value: unknown): boolean => Array.isArray(value) && value.every(isText);

/** An optional field whose value is of another type is read as absent. */
type Shape = [string, (value: unknown) => boolean][];
const MESSAGE: Shape = Object.entries({
  timestamp: isText,
  files: isTexts,
  file_hashes: isTable,
  ephemeral_ttl: isNumber,
  call_id: isText,
  metadata: isTable,
});
const METADATA: Shape = Object.entries({ model: isText, usage: isTable, cost: isNumber, tool: isText, segue: isTable });
const SEGUE: Shape = Object.entries({ calls: isTexts, result: isTable, compaction: isTable });
const USAGE: Shape = TOKEN_COUNTS.map((name) => [name, isNumber]);

/** One record as gptme can read it: its field order, and nothing but ASCII. */
export function encodeLine({ role, content, timestamp, ...rest }: Message): string {
  return `${asciiJson({ role, content, timestamp, ...rest })}\n`;
}

/** A message as it is written, and as it is read back. */
export interface Encoded {
  line: string;
  stored: Message;
}

const ahead = new WeakMap<Message, Encoded>();
const unsent = new WeakMap<Message, string>();

/** A message with no timestamp gets the present. */
export function encodeNow(message: Message): Encoded {
  const known = ahead.get(message);
  ahead.delete(message);
  if (known) {
    unsent.set(known.stored, known.line);
    return known;
  }
  const line = timedLine(message);
  return { line, stored: JSON.parse(line) };
}

/** Does the work of `encodeNow` for a long message that is about to be written, and lets the process answer meanwhile. */
export async function encodeAhead(message: Message): Promise<void> {
  if (message.content.length <= LONG_TEXT) return;
  await pauseIfLong(message.content);
  const line = timedLine(message);
  await pauseIfLong(line);
  ahead.set(message, { line, stored: JSON.parse(line) });
  await pauseIfLong(line);
}

/** A message that has just been written, as JSON. That of a long one is its line, and is not made again. */
export function writtenJson(stored: Message): string {
  const line = unsent.get(stored);
  unsent.delete(stored);
  return line?.trimEnd() ?? JSON.stringify(stored);
}

function timedLine(message: Message): string {
  return encodeLine({ ...message, timestamp: message.timestamp ?? localTimestamp() });
}

/** Refuses a message that gptme, or Segue itself, could not read back. */
export function checkMessage(message: Message): void {
  if (isTooDeep(message)) throw new Refusal("tooLarge", `The message is nested over ${limits.nesting} levels deep.`);
  const { timestamp } = message;
  if (timestamp !== undefined && !z.safeParse(TIMESTAMP, timestamp).success) {
    throw new Refusal(
      "invalid",
      `The timestamp must have the form 2026-01-31T12:00:00, not "${timestamp.slice(0, 40)}".`,
    );
  }
}

/** The message in a line, or what is wrong with the line. Fields that Segue does not know stay on it. */
export function decodeLine(text: string): Message | string {
  // Python writes NaN and Infinity for floats, and JSON has no words for them.
  const record = tryJson(text) ?? tryJson(text.replace(/(?<=[^\\]": )(NaN|-?Infinity)(?=[,}])/g, "null"));
  if (!isTable(record)) return "it is not a whole JSON object";
  if (!isText(record.role)) return "it has no role";
  if (!isText(record.content)) return "its content is not text";
  if (isTooDeep(record)) return "it is nested too deeply";
  const { metadata } = keep(record, MESSAGE);
  if (isTable(metadata)) {
    keep(metadata, METADATA);
    // Old logs have the token counts directly in the metadata.
    const old = metadata.usage ? [] : TOKEN_COUNTS.filter((name) => name in metadata);
    if (old.length > 0) metadata.usage = Object.fromEntries(old.map((name) => [name, metadata[name]]));
    if (isTable(metadata.usage)) keep(metadata.usage, USAGE);
    if (isTable(metadata.segue)) keep(metadata.segue, SEGUE);
  }
  return record as unknown as Message;
}

/** gptme's form: local time, with no zone. */
export function localTimestamp(now: Date = new Date()): string {
  return `${new Date(now.getTime() - now.getTimezoneOffset() * 60_000).toISOString().slice(0, -1)}000`;
}

function keep(table: Table, shape: Shape): Table {
  for (const [name, fits] of shape) if (table[name] !== undefined && !fits(table[name])) delete table[name];
  return table;
}
