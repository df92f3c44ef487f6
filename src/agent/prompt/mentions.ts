import { type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import { canonical } from "../../config/paths.ts";
import { expandHome } from "../../config/places.ts";
import { readStart } from "../../config/read.ts";
import { holdsSecrets } from "../../config/secrets.ts";
import { fenced } from "../../protocol/fence.ts";
import { limits } from "../../protocol/limits.ts";
import type { NamedFile } from "../../protocol/outcome.ts";
import { type Word, wordsOf } from "../../protocol/words.ts";
import { fingerprint } from "../../tools/files/fingerprint.ts";
import { isImage } from "../../tools/files/image.ts";
import { type PromptFile, readPromptFile } from "./text-file.ts";

const MOST_FILES = 20;
const STRENGTH = { trace: 0, passing: 1, asked: 2 };

type Content = PromptFile | { image: true };

interface Found {
  name: string;
  path: string;
  how: Word["how"];
  stats?: Stats;
}

export interface Mentioned {
  /** The text files, as gptme adds them to a prompt. */
  blocks: string;
  images: string[];
  saw: Record<string, string>;
  warnings: string[];
}

/** Each file that a prompt names, with the reason if it would not be attached. */
export function namedFiles(text: string, workspace: string, home: string): NamedFile[] {
  return read(text, workspace, home, []).map(({ name, path, stats, content }) => ({
    name,
    path,
    bytes: stats?.size ?? 0,
    fault: "fault" in content ? content.fault : undefined,
  }));
}

export function attachMentioned(text: string, workspace: string, home: string, leftOut: string[] = []): Mentioned {
  const result: Mentioned = { blocks: "", images: [], saw: {}, warnings: [] };
  for (const { name, path, how, content } of read(text, workspace, home, leftOut)) {
    if ("image" in content) result.images.push(path);
    else if ("fault" in content) {
      if (how !== "trace") result.warnings.push(`${name} is not attached: ${content.fault}.`);
    } else {
      result.blocks += `\n\n${fenced(name, content.text, 4)}`;
      result.saw[canonical(path)] = fingerprint(content.bytes);
    }
  }
  return result;
}

/** What the model would get of a file. A file is known by its bytes, whatever its name. */
export function contentOfFile(path: string): Content {
  try {
    const { size } = statSync(path);
    if (isImage(readStart(path, 16)))
      return size <= limits.attachment ? { image: true } : { fault: `it is over ${limits.attachment / 2 ** 20} MB` };
  } catch {
    // Reading it whole meets the same trouble, and names it.
  }
  return readPromptFile(path);
}

function read(text: string, workspace: string, home: string, leftOut: string[]): (Found & { content: Content })[] {
  const found = new Map<string, Found>();
  for (const word of wordsOf(text)) {
    const file = find(word, workspace, home);
    const earlier = file && found.get(file.path);
    if (file && (!earlier || STRENGTH[file.how] > STRENGTH[earlier.how])) found.set(file.path, file);
  }
  let room = MOST_FILES;
  return (
    [...found.values()]
      // A prompt from an older log is edited with its files' text in it.
      .filter(({ name, path }) => !leftOut.includes(path) && !text.includes(`\`\`\`\`${name}\n`))
      .map((file) => {
        const fault = faultOf(file) ?? (room-- > 0 ? null : `only the first ${MOST_FILES} files are`);
        return { ...file, content: fault ? { fault } : contentOfFile(file.path) };
      })
  );
}

function find({ readings, how }: Word, workspace: string, home: string): Found | null {
  const place = (name: string): string => resolve(workspace, expandHome(name, home));
  // An accent is one character or two, depending on the system that named the file.
  for (const name of new Set(readings.flatMap((name) => [name, name.normalize("NFC"), name.normalize("NFD")]))) {
    const stats = statsOf(place(name));
    if (stats && (stats.isFile() || how === "asked")) return { name, path: place(name), how, stats };
  }
  const [name = ""] = readings;
  return how === "asked" ? { name, path: place(name), how } : null;
}

function faultOf({ path, how, stats }: Found): string | null {
  if (!stats) return "there is no such file";
  if (!stats.isFile()) return stats.isDirectory() ? "it is a folder" : "it is not a file";
  if (how !== "asked" && holdsSecrets(path)) return "it usually holds keys, so it needs an @";
  return how === "trace" ? "it is named in a stack trace, so it needs an @" : null;
}

function statsOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}
