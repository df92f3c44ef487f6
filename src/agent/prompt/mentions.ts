import { statSync } from "node:fs";
import { resolve } from "node:path";
import { expandHome } from "../../config/places.ts";
import { fenced } from "../../protocol/fence.ts";
import { limits } from "../../protocol/limits.ts";
import { imageMediaType } from "../../store/attachments.ts";
import { readPromptFile } from "./text-file.ts";

const MOST_BYTES = 200_000;
const MOST_CANDIDATES = 200;
const MOST_FILES = 20;

/** In quotes or backticks, or else a word, in which a backslash keeps a space. */
const WORD = /"([^"\n]{1,500})"|`([^`\n]{1,500})`|(?<!\w)'([^'\n]{1,500})'|((?:\\ |\S){1,500})/g;

/** The text files that a prompt names, as gptme adds them to it, and its images. Fenced text names nothing. */
export async function attachMentioned(
  text: string,
  workspace: string,
  home: string,
): Promise<{ blocks: string; images: string[]; warnings: string[] }> {
  const result = { blocks: "", images: [] as string[], warnings: [] as string[] };
  const found = new Map<string, { name: string; size: number }>();
  for (const name of candidates(text)) {
    const path = resolve(workspace, expandHome(name, home));
    const size = sizeOf(path);
    if (size !== null && !found.has(path)) found.set(path, { name, size });
  }
  if (found.size > MOST_FILES) result.warnings.push(`Only the first ${MOST_FILES} of the files named are attached.`);
  for (const [path, { name, size }] of [...found].slice(0, MOST_FILES)) {
    if (imageMediaType(path)) {
      if (size <= limits.attachment) result.images.push(path);
      else result.warnings.push(`${name} is not attached: it is over ${limits.attachment / 2 ** 20} MB.`);
      continue;
    }
    // A prompt from an older log is edited with its files' text in it.
    if (text.includes(`\`\`\`\`${name}\n`)) continue;
    const read = await readPromptFile(path, MOST_BYTES);
    if ("text" in read) result.blocks += `\n\n${fenced(name, read.text, 4)}`;
    else result.warnings.push(`${name} is not attached: ${read.fault}.`);
  }
  return result;
}

function candidates(text: string): Set<string> {
  const names = new Set<string>();
  for (const [, double, ticked, single, bare] of proseOf(text).matchAll(WORD)) {
    const word =
      double ??
      ticked ??
      single ??
      (bare ?? "").replaceAll("\\ ", " ").replace(/^[([]+|(:\d+){0,2}[.,;:!?)\]]{0,4}$/g, "");
    // A plain word such as "test" is not taken for the file of that name.
    if (/^@.|[./]/.test(word)) names.add(word.replace(/^@/, ""));
    if (names.size === MOST_CANDIDATES) break;
  }
  return names;
}

function proseOf(text: string): string {
  let open = "";
  const lines = text.split("\n").filter((line) => {
    const [, fence = "", info = ""] = /^\s*(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    if (open === "") open = info.includes("`") ? "" : fence;
    else if (fence.startsWith(open) && info.trim() === "") open = "";
    return open === "";
  });
  return lines.join("\n");
}

function sizeOf(path: string): number | null {
  try {
    const stat = statSync(path);
    return stat.isFile() ? stat.size : null;
  } catch {
    return null;
  }
}
