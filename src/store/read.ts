import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { readBytes } from "../config/read.ts";
import type { Message } from "../protocol/message.ts";
import { Refusal } from "../protocol/refusal.ts";
import { LOG_FILE } from "./ids.ts";
import { decodeLine } from "./line.ts";

/** What the rewrites of a long log replaced. */
export const REPLACED_FOLDER = "segue-replaced";

export interface ParsedLog {
  messages: Message[];
  /** The bytes of each message's line, without its line feed. */
  lines: Buffer[];
  damaged: { line: number; bytes: Buffer; fault: string }[];
}

export function* linesIn(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start < bytes.length; ) {
    const feed = bytes.indexOf(0x0a, start);
    const line = bytes.subarray(start, feed < 0 ? bytes.length : feed);
    start += line.length + 1;
    yield line;
  }
}

/** Damage costs only the line that it is in. */
export function parseLog(bytes: Buffer): ParsedLog {
  const log: ParsedLog = { messages: [], lines: [], damaged: [] };
  const isAllText = isUtf8(bytes);
  let number = 0;
  for (const line of linesIn(bytes)) {
    number++;
    const text = line.toString().trim();
    if (text === "") continue;
    const message = isAllText || isUtf8(line) ? decodeLine(text) : "it is not UTF-8 text";
    if (typeof message === "string") {
      log.damaged.push({ line: number, bytes: line, fault: message });
    } else {
      log.messages.push(message);
      log.lines.push(line);
    }
  }
  return log;
}

/** Takes no lock, and writes nothing. */
export function readLog(folder: string, name: string = LOG_FILE): ParsedLog {
  const file = join(folder, name);
  return parseLogFile(file, readBytes(file));
}

export function parseLogFile(file: string, bytes: Buffer): ParsedLog {
  const log = parseLog(bytes);
  // That is no tear, but another encoding or line end: setting every line aside would hide the whole conversation.
  if (log.messages.length === 0 && (log.damaged.length > 1 || log.damaged[0]?.bytes.subarray(0, -1).includes("\r"))) {
    const cure = "It must be UTF-8 text, with one JSON message on each line, and LF or CRLF line ends.";
    throw new Refusal(
      "storage",
      `No line of ${file} can be read (line ${log.damaged[0]?.line}: ${log.damaged[0]?.fault}). ${cure}`,
    );
  }
  return log;
}

export function branchNames(folder: string): string[] {
  return namesIn(join(folder, "branches"), ".jsonl");
}

function namesIn(folder: string, extension: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith(extension)).map((name) => name.slice(0, -extension.length));
}

/**
 * A log's revision, which begins with the count of its rewrites. Segue and gptme leave a branch or a diff at each, and
 * most editors a new inode, so every host of an unchanged log gives the same revision with nothing stored.
 */
export function revisionOnDisk(folder: string): string {
  const rewrites = branchNames(folder).length + namesIn(join(folder, REPLACED_FOLDER), ".diff").length;
  return `${rewrites}-${statSync(join(folder, LOG_FILE), { throwIfNoEntry: false })?.ino}`;
}

export function branchFile(folder: string, name: string): string {
  return join(folder, "branches", `${name}.jsonl`);
}

export function readBranches(folder: string): Record<string, Message[]> {
  const read = (name: string): Message[] => parseLog(readBytes(branchFile(folder, name))).messages;
  return Object.fromEntries(branchNames(folder).map((name) => [name, read(name)]));
}
