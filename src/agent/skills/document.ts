import { FAILSAFE_SCHEMA, load, YAMLException } from "js-yaml";
import { isTable, type Table } from "../../config/toml.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { startOf } from "../../tools/text.ts";

/** A Markdown file, with what its front matter says. */
export interface Document {
  name?: string;
  title?: string;
  description: string;
  hint: string;
  body: string;
  isActive: boolean;
  forModel: boolean;
  forUser: boolean;
  patterns: RegExp[];
  tools: string[];
}

const LONGEST_FRONT_MATTER = 16_000;
const LONGEST_DESCRIPTION = 1024;
const LONGEST_LABEL = 100;
/**
 * Other agents take these as plain text, so people write `[a] [b]`, `*.ts` and `Use when: …`, which is no YAML. The value
 * goes on over indented and empty lines, and a list's closing bracket.
 */
const LOOSE_FIELD = /^(description|argument-hint|allowed-tools|globs):[ \t]+([^\s"'|>].*(?:\n(?:[ \t\]].*)?$)*)/gm;

/** A refusal's message is a clause that says what is wrong with the file. */
export function parseDocument(text: string): Document {
  const { fields, body } = split(text.replace(/\r\n?/g, "\n"));
  const match = isTable(fields.match) ? fields.match : {};
  const firstProse = /^[^#\s].*/m.exec(body)?.[0];
  // Cursor's rules name the files that they are for.
  const endings = listOf(fields.globs).flatMap((globs) =>
    [...globs.matchAll(/\.(?:\{([\w,]+)\}|(\w+))/g)].flatMap(([, many, one]) => `${many ?? one}`.split(",")),
  );
  return {
    name: lineOf(fields.name, LONGEST_LABEL),
    title: lineOf(/^# (.*)/m.exec(body)?.[1], LONGEST_LABEL),
    description: lineOf(fields.description, LONGEST_DESCRIPTION) ?? lineOf(firstProse, LONGEST_DESCRIPTION) ?? "",
    hint: lineOf(fields["argument-hint"], LONGEST_LABEL) ?? "",
    body,
    isActive: !fields.status || says(fields.status, "active"),
    forModel: !says(fields["disable-model-invocation"], "true"),
    forUser: !says(fields["user-invocable"], "false"),
    patterns: [
      ...listOf(match.keywords).flatMap((keyword) => keywordPattern(keyword) ?? []),
      ...listOf(match.patterns).map(pythonPattern),
      ...endings.map((ending) => new RegExp(`\\w\\.${ending}\\b`, "i")),
      ...(says(fields.alwaysApply, "true") ? [/^/] : []),
    ],
    tools: listOf(match.tools).map((tool) => tool.toLowerCase()),
  };
}

/** A `*` stands for word characters. None for a keyword that would match every text. */
export function keywordPattern(keyword: string): RegExp | undefined {
  const parts = keyword.split("*").filter(Boolean);
  if (parts.length === 0) return undefined;
  return new RegExp(parts.map((part) => part.replace(/[\\^$.+?()[\]{}|]/g, "\\$&")).join("[\\p{L}\\p{N}_]*"), "iu");
}

function split(text: string): { fields: Table; body: string } {
  const opening = /^\s*---[ \t]*\n/.exec(text)?.[0].length;
  if (!opening) return { fields: {}, body: text.trim() };
  const closing = /^---[ \t]*$/m.exec(text.slice(opening));
  if (!closing) throw new Refusal("invalid", "its front matter has no closing ---");
  if (closing.index > LONGEST_FRONT_MATTER)
    throw new Refusal("tooLarge", `its front matter is over ${LONGEST_FRONT_MATTER / 1000} KB`);
  const end = opening + closing.index;
  const loose: Table = {};
  const yaml = text.slice(0, end).replace(LOOSE_FIELD, (field, key, value) => {
    loose[key] = value;
    // The line ends stay, so that a fault's line number is the file's.
    return field.replace(/.+/g, "");
  });
  const fields = parseYaml(yaml) || {};
  if (!isTable(fields)) throw new Refusal("invalid", "its front matter is not of the form key: value");
  return { fields: { ...fields, ...loose }, body: text.slice(end + closing[0].length).trim() };
}

function parseYaml(yaml: string): unknown {
  try {
    // Every value stays text, so that `404` and `no` are keywords like any other.
    return load(yaml, { schema: FAILSAFE_SCHEMA });
  } catch (error) {
    const cause = error instanceof YAMLException && error.mark ? ` (line ${error.mark.line + 1}: ${error.reason})` : "";
    throw new Refusal("invalid", `its front matter is not YAML${cause}`);
  }
}

/** Lessons are written for Python, whose flags, named groups and anchors are spelled otherwise. */
function pythonPattern(pattern: string): RegExp {
  const [prefix = "", flags = ""] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const spelling: Record<string, string> = { "(?P<": "(?<", "\\A": "(?<![^])", "\\Z": "(?![^])" };
  const source = pattern
    .slice(prefix.length)
    .replace(/\\.|\(\?P<|\(\?P=(\w+)\)/g, (found, group) => (group ? `\\k<${group}>` : (spelling[found] ?? found)));
  try {
    return new RegExp(source, [...new Set(`i${flags}`)].join(""));
  } catch {
    throw new Refusal("invalid", `its pattern ${startOf(pattern, LONGEST_LABEL)} is not a regular expression`);
  }
}

/** Each text once, since an alias can repeat a long one thousands of times. */
function listOf(value: unknown): string[] {
  return [...new Set([value].flat())].flatMap((item) => (typeof item === "string" && item.trim() ? item.trim() : []));
}

function lineOf(value: unknown, length: number): string | undefined {
  return typeof value === "string"
    ? startOf(value.replace(/[\s\p{Cc}]+/gu, " ").trim(), length) || undefined
    : undefined;
}

function says(value: unknown, word: string): boolean {
  return typeof value === "string" && value.toLowerCase() === word;
}
