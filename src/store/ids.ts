import { existsSync } from "node:fs";
import { child } from "../config/paths.ts";
import type { Places } from "../config/places.ts";
import { Refusal } from "../protocol/refusal.ts";

export const LOG_FILE = "conversation.jsonl";

const TEMPOS = "airy bold brisk calm deft easy fleet gentle keen lively mellow nimble quiet steady swift warm".split(
  " ",
);
const COLOURS =
  "amber azure coral golden green indigo ivory jade lilac ochre olive rose russet silver teal violet".split(" ");
const PIECES = "anthem aria ballad canon chord coda duet etude fugue jig march motif reel rondo tango waltz".split(" ");

/** An id is the name of one folder. */
export function checkId(id: string): void {
  const fault = faultOfId(id);
  if (fault) throw new Refusal("invalid", `${JSON.stringify(id.slice(0, 80))} cannot name a conversation: ${fault}.`);
}

export function faultOfId(id: string): string | false {
  return (
    (id === "" && "it is empty") ||
    (Buffer.byteLength(id) > 255 && "it is over 255 bytes") ||
    ((/[/\\]|\.\./.test(id) || id === ".") && 'it may not hold "/", "\\" or "..", or be "."') ||
    // The first test spares compiling the second.
    (/[^ -~]/.test(id) && /[\p{C}\p{Zl}\p{Zp}]/u.test(id) && "it may hold only printable characters") ||
    (id !== id.trim() && "it may not begin or end with a space")
  );
}

export function folderOf(places: Places, id: string): string {
  checkId(id);
  return child(places.logs, id);
}

export function conversationExists(places: Places, id: string): boolean {
  return existsSync(child(folderOf(places, id), LOG_FILE));
}

export function generateId(places: Places): string {
  const words = [TEMPOS, COLOURS, PIECES].map((list) => list[Math.floor(Math.random() * list.length)]);
  // Without the number, scripts that start together would now and then share a conversation.
  const id = [new Date().toISOString().slice(0, 10), ...words, process.pid % 1000].join("-");
  return existsSync(folderOf(places, id)) ? generateId(places) : id;
}
