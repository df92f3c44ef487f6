import { statSync } from "node:fs";
import { canonical } from "../../config/paths.ts";
import type { Places } from "../../config/places.ts";
import { pinned } from "../../config/read.ts";
import { denialOf } from "../../config/rules.ts";
import { isSecretName } from "../../config/secrets.ts";
import { messageOf } from "../../protocol/refusal.ts";
import type { Config } from "../config.ts";
import { LARGEST_PROMPT_FILE, readPromptFile } from "../prompt/text-file.ts";
import { type Document, keywordPattern, parseDocument } from "./document.ts";
import type { Catalog } from "./entries.ts";
import { keepReadings, keptReadings, type Reading, type Readings } from "./kept.ts";
import type { Shelf } from "./shelves.ts";
import { type Found, isSkillFile, walk } from "./walk.ts";

const MOST_BYTES_IN_ALL = 16_000_000;
const MOST_PROBLEMS = 100;
const NAME = /^(?![.:-])[\p{L}\p{N}_.:-]+$/u;

/** Reads the shelves, and parses again only the files that have changed. */
export class CatalogReader {
  #known: Readings | undefined;

  read(shelves: Shelf[], { user, project }: Config, places: Places): Catalog {
    const { home } = places;
    const known = this.#known ?? keptReadings(places, project.workspace);
    const catalog: Catalog = { skills: [], commands: [], lessons: [], problems: [] };
    const skip = (path: string, why: string): void => {
      if (catalog.problems.length < MOST_PROBLEMS) catalog.problems.push(`${path} is skipped: ${why}.`);
    };
    const rules = [...user.rules, ...project.rules];
    const readings: Readings = new Map();
    const taken = new Set<string>();
    let room = MOST_BYTES_IN_ALL;
    for (const found of walk(shelves, canonical(project.root), canonical(home), skip)) {
      const { path, place } = found;
      if (room <= 0) {
        skip(`${path}, with all after it,`, `at most ${MOST_BYTES_IN_ALL / 1_000_000} MB are read`);
        break;
      }
      if (isSecretName(place) || denialOf([path, place], rules, project.workspace, home)) {
        skip(path, "it is not the model's to read");
        continue;
      }
      const reading = readDocument(place, known.get(place));
      readings.set(place, reading);
      room -= reading.bytes;
      const fault = "fault" in reading ? reading.fault : add(catalog, found, reading.document, taken);
      if (fault) skip(path, fault);
    }
    const isNew = ([place, reading]: [string, Reading]): boolean =>
      "document" in reading && reading !== known.get(place);
    if ([...readings].some(isNew)) keepReadings(places, project.workspace, readings);
    this.#known = readings;
    return catalog;
  }
}

function readDocument(place: string, known: Reading | undefined): Reading {
  const seen = { stamp: "", bytes: 0 };
  try {
    const { ino, size, ctimeMs } = statSync(place);
    Object.assign(seen, { stamp: `${ino} ${size} ${ctimeMs}`, bytes: size > LARGEST_PROMPT_FILE ? 0 : size });
  } catch {
    return { ...seen, fault: "it cannot be read" };
  }
  if (known?.stamp === seen.stamp) return known;
  try {
    // Confined work may have put a link on the way since the walk.
    const opened = pinned(place);
    const read = readPromptFile(opened.path);
    opened.release();
    return "fault" in read ? { ...seen, ...read } : { ...seen, document: parseDocument(read.text) };
  } catch (error) {
    return { ...seen, fault: messageOf(error) };
  }
}

/** Returns why the file cannot be used, if it cannot. A second one of a name is passed over, since copies are common. */
function add(catalog: Catalog, found: Found, document: Document, taken: Set<string>): string | undefined {
  if (!document.isActive) return undefined;
  const { shelf, path, place, isUsers, folder } = found;
  // A path is one line of the prompt, and the line by which a lesson is known to have been given.
  if (/[\n\r\u2028\u2029]/.test(path)) return "its path holds a line break";
  const { description, body, hint, forUser, forModel, patterns, tools } = document;
  const entry = { path, place, isUsers, description, body };
  const stem = path.slice(shelf.path.length + 1).replace(/\.mdc?$/i, "");
  const [folderName = "", fileName = ""] = path.split("/").slice(-2);
  const isSkill = isSkillFile(fileName);
  const kind = shelf.holds === "commands" ? "command" : isSkill || document.name ? "skill" : "lesson";
  const name = (
    kind === "command" ? stem.replaceAll("/", ":") : kind === "lesson" ? stem : (document.name ?? folderName)
  ).replaceAll(" ", "-");
  if (kind !== "lesson" && (name.length > 100 || !NAME.test(name)))
    return "a name is up to 100 letters, digits and _ . : -";
  if (taken.size === taken.add(`${kind} ${name.toLowerCase()}`).size) return undefined;

  if (kind === "command") catalog.commands.push({ ...entry, kind, name, hint, forUser });
  if (kind === "skill") catalog.skills.push({ ...entry, kind, name, hint, forUser, forModel, folder });
  // A SKILL.md comes unasked only if it says when.
  const isLesson = kind !== "command" && forModel && (!isSkill || patterns.length + tools.length > 0);
  const named = kind === "skill" && !isSkill ? namePattern(name) : undefined;
  if (isLesson) catalog.lessons.push({ ...entry, title: document.title ?? name, patterns, named, tools });
  return undefined;
}

/** `python-repl` is also found as `python repl` and `pythonrepl`. */
function namePattern(name: string): RegExp {
  return new RegExp(`${keywordPattern(name)?.source}`.replaceAll("-", "[- ]?"), "iu");
}
