import { join } from "node:path";
import { readBytes } from "../config/read.ts";
import type { Message } from "../protocol/message.ts";
import { LOG_FILE } from "./ids.ts";
import { parseLog, readLog } from "./read.ts";
import type { Steps } from "./steps.ts";

const PIECE_BYTES = 128 * 1024;
/** What JSON can write in no other way, but for a needless escape. */
const PLAIN_RUN = /[\w .,:;()-]+/g;
/** An escape of an ASCII character, or of one of the two others whose lower case is in ASCII. */
const HIDES_ASCII = /\\u(00[2-7]|0130|212a)/;

/** A log in runs of whole lines. An append changes none but the last. */
export function* piecesOf(file: string): Generator<Buffer> {
  yield* piecesIn(readBytes(file));
}

export function* piecesIn(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf(0x0a, start + PIECE_BYTES) + 1 || bytes.length;
    yield bytes.subarray(start, end);
    start = end;
  }
}

/** The messages of `readLog`, read a piece at a time. */
export function* readMessages(folder: string): Steps<Message[]> {
  const pieces: Message[][] = [];
  for (const piece of piecesOf(join(folder, LOG_FILE))) {
    pieces.push(parseLog(piece).messages);
    yield;
  }
  const messages = pieces.flat();
  // `readLog` tells an empty log from one that cannot be read.
  return messages.length > 0 ? messages : readLog(folder).messages;
}

/** Whether a message that shows holds `sought`, which is in lower case. Only a piece that may hold it is parsed. */
export function* logHolds(folder: string, sought: string): Steps<boolean> {
  const [plain = ""] = (sought.match(PLAIN_RUN) ?? []).toSorted((a, b) => b.length - a.length);
  const holds = ({ content, hide }: Message): boolean => !hide && content.toLowerCase().includes(sought);
  try {
    for (const piece of piecesOf(join(folder, LOG_FILE))) {
      const text = piece.toString().toLowerCase();
      if ((text.includes(plain) || HIDES_ASCII.test(text)) && parseLog(piece).messages.some(holds)) return true;
      yield;
    }
  } catch {
    // A log that cannot be read holds nothing.
  }
  return false;
}
