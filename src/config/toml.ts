import { statSync } from "node:fs";
import type * as Patcher from "@decimalturn/toml-patch";
import { parse, stringify } from "smol-toml";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import { readBounded } from "./read.ts";
import { replaceFile } from "./write.ts";

export type Table = Record<string, unknown>;

const LARGEST_CONFIG = 1024 * 1024;
/** The patcher takes time by the square of this. */
const MOST_VALUES_PATCHED = 2000;
const STRING_OR_COMMENT = /"""(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\r\n]*/gs;

/** `null` when there is no such file. One that cannot be read is named, and never stands for defaults. */
export function readToml(file: string): Table | null {
  const text = readText(file);
  return text === null ? null : parseToml(text, file);
}

/** Changes a file, keeping its comments, its unknown keys and, unless another is given, its mode. */
export function updateToml(file: string, change: (table: Table) => void, mode?: number): void {
  const text = readText(file);
  const table = parseToml(text ?? "", file);
  change(table);
  if (hasHalfCharacter(table)) throw new Refusal("invalid", `Could not save ${file}: a value holds a lone surrogate.`);
  const updated = text?.trim() ? patched(text, table, file) : stringify(table);
  if (updated === text && mode === undefined) return;
  if (Buffer.byteLength(updated) > LARGEST_CONFIG) throw new Refusal("tooLarge", `${file} would be over 1 MB.`);
  replaceFile(file, updated, { mode });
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

/**
 * The patcher refuses some lists of tables, and drops values from others, so its work is read back before it is
 * believed. Failing that the file is laid out afresh, with its comments on top.
 */
function patched(text: string, table: Table, file: string): string {
  try {
    // Few starts change a file that has content.
    const { patch }: typeof Patcher = require("@decimalturn/toml-patch");
    const result = sizeOf(table) <= MOST_VALUES_PATCHED && patch(text, table, { inlineTableStart: 3 }).trimStart();
    if (result && valuesOf(parseToml(result, file)) === valuesOf(table)) return result;
  } catch {}
  const comments = [...text.matchAll(STRING_OR_COMMENT)].flatMap(([found]) => (found.startsWith("#") ? [found] : []));
  return [...comments, stringify(table)].join("\n");
}

function sizeOf(value: unknown): number {
  const inner = typeof value === "object" && value !== null ? Object.values(value) : [];
  return inner.reduce<number>((size, each) => size + sizeOf(each), 1);
}

/** TOML has no way to write one. */
function hasHalfCharacter(value: unknown): boolean {
  if (typeof value === "string") return !value.isWellFormed();
  return typeof value === "object" && value !== null && Object.entries(value).flat().some(hasHalfCharacter);
}

/** Alike for two tables that differ only in the order of their keys, or in line ends. */
function valuesOf(table: Table): string {
  return JSON.stringify(table, (_key, value) => {
    if (isTable(value)) return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
    if (typeof value === "bigint") return `${value}`;
    return typeof value === "string" ? value.replaceAll("\r\n", "\n") : value;
  });
}

function readText(file: string): string | null {
  try {
    // Most config files are missing, and an error takes long to make.
    if (!statSync(file, { throwIfNoEntry: false })) return null;
    return new TextDecoder("utf-8", { fatal: true }).decode(readBounded(file, LARGEST_CONFIG));
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes(`${(error as NodeJS.ErrnoException).code}`)) return null;
    const cause = error instanceof TypeError ? "it is not UTF-8 text. Save it as UTF-8" : messageOf(error);
    throw new Refusal("invalid", `Could not read ${file}: ${cause}.`);
  }
}

function parseToml(text: string, file: string): Table {
  try {
    // The parser would keep a CR in each line of a multi-line string.
    return parse(text.replaceAll("\r\n", "\n"), { integersAsBigInt: "asNeeded" });
  } catch (error) {
    // The library's message goes on to quote the file, which may hold a key.
    const { line } = error as { line?: number };
    throw new Refusal("invalid", `${file}, line ${line}: ${messageOf(error).split("\n")[0]}`);
  }
}
