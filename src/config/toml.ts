import { mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { patch } from "@decimalturn/toml-patch";
import { parse, stringify } from "smol-toml";
import writeFileAtomic from "write-file-atomic";
import { messageOf, Refusal } from "../protocol/refusal.ts";

export type Table = Record<string, unknown>;

const LARGEST_CONFIG = 1024 * 1024;

/** `null` when there is no such file. One that cannot be read is named, and never stands for defaults. */
export function readToml(file: string): Table | null {
  const text = readText(file);
  return text === null ? null : parseToml(text, file);
}

/** Changes a file in place, keeping its comments, unknown keys and mode. */
export function updateToml(file: string, change: (table: Table) => void, mode?: number): void {
  const text = readText(file);
  const table = parseToml(text ?? "", file);
  change(table);
  const updated = text?.trim() ? patch(text, table, { inlineTableStart: 3 }) : `${stringify(table).trimEnd()}\n`;
  if (updated === text) return;
  parseToml(updated, file);
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileAtomic.sync(file, updated, { mode: mode ?? (text === null ? 0o600 : undefined) });
  } catch (error) {
    throw new Refusal("storage", `Could not save ${file}: ${messageOf(error)}`);
  }
}

export function isTable(value: unknown): value is Table {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

/** The table under a key, made if it is not there. */
export function subTable(table: Table, key: string): Table {
  const found = table[key];
  const sub = isTable(found) ? found : {};
  table[key] = sub;
  return sub;
}

function readText(file: string): string | null {
  try {
    const stat = statSync(file, { throwIfNoEntry: false });
    if (!stat) return null;
    if (!stat.isFile() || stat.size > LARGEST_CONFIG) throw new Error("expected a file of at most 1 MB");
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOTDIR") return null;
    const cause = error instanceof TypeError ? "it is not UTF-8 text. Save it as UTF-8" : messageOf(error);
    throw new Refusal("invalid", `Could not read ${file}: ${cause}.`);
  }
}

function parseToml(text: string, file: string): Table {
  try {
    return parse(text, { integersAsBigInt: "asNeeded" });
  } catch (error) {
    // The library's message goes on to quote the file, which may hold a key.
    const { line } = error as { line?: number };
    throw new Refusal("invalid", `${file}, line ${line}: ${messageOf(error).split("\n")[0]}`);
  }
}
