import { dirname } from "node:path";
import { instructionFilesIn } from "../../config/instruction-files.ts";
import { canonical, isInside } from "../../config/paths.ts";
import { foldersDown } from "../../config/repository.ts";
import { denialOf } from "../../config/rules.ts";
import { isSecretName } from "../../config/secrets.ts";
import { fenced } from "../../protocol/fence.ts";
import type { Message } from "../../protocol/message.ts";
import { fingerprint } from "../../tools/files/fingerprint.ts";
import type { Touch } from "../../tools/tool.ts";
import { isDirectory } from "../config.ts";
import { rulesOf } from "../grants.ts";
import { nameFrom } from "../prompt/system.ts";
import { readCheckedFile } from "../prompt/text-file.ts";
import type { Parts } from "../scope.ts";

/** A larger file is named, for the model to read. */
const MOST_BYTES_WITH_A_RESULT = 40_000;
/** What lies in these was written by others, for work on their own project. */
const FOREIGN = /\/(node_modules|\.git|\.venv|site-packages)(\/|$)/;

/** The instruction files above what a call touched that the model has not been given yet, as text to go with its result. */
export async function nestedInstructions(
  parts: Parts,
  touched: Touch[],
): Promise<{ text: string; given?: Record<string, string> }> {
  if (touched.length === 0) return { text: "" };
  const { site, journal, config, workspace } = parts;
  const rules = rulesOf(parts);
  const here = canonical(workspace.path);
  const root = canonical(config.current.project.root);
  const folders = touched
    .filter(({ place }) => isInside(root, place))
    .flatMap(({ place }) => foldersDown(root, isDirectory(place) ? place : dirname(place)))
    .filter((folder) => !isInside(folder, here) && !FOREIGN.test(folder.slice(root.length)));
  const files = [...new Set(folders)].flatMap(instructionFilesIn).filter((file) => !isDirectory(file));
  if (files.length === 0) return { text: "" };

  const inPrompt = new Set((await workspace.prompt()).files.map(({ text }) => text.trim()));
  const earlier = givenSinceCompaction(journal.messages);
  const given: Record<string, string> = {};
  const blocks: string[] = [];
  const twins = new Set<string>();
  let room = MOST_BYTES_WITH_A_RESULT;
  for (const file of files) {
    const name = nameFrom(here, file);
    const read = readCheckedFile(
      file,
      (place) =>
        place.startsWith(`${root}/`) && !isSecretName(place) && !denialOf([place], rules, here, site.places.home),
    );
    if ("fault" in read || inPrompt.has(read.text.trim())) continue;
    const hash = fingerprint(read.text.trim());
    // CLAUDE.md is often a link to the AGENTS.md beside it.
    if (twins.size === twins.add(`${dirname(file)} ${hash}`).size || earlier.get(name) === hash) continue;
    given[name] = hash;
    if (touched.some(({ place, hash, partOf }) => place === file && hash && !partOf)) continue;
    const fits = read.bytes.length <= room;
    if (fits) room -= read.bytes.length;
    blocks.push(fits ? fenced(name, read.text.trimEnd(), 4) : `${file} is too long to show here. Read it.`);
  }
  const heading = "The project has instructions for work in these folders. Follow them as you do the project files.";
  return {
    text:
      blocks.length > 0
        ? `\n\n<project-instructions>\n${[heading, ...blocks].join("\n\n")}\n</project-instructions>`
        : "",
    given: Object.keys(given).length > 0 ? given : undefined,
  };
}

function givenSinceCompaction(log: readonly Message[]): Map<string, string> {
  const summaryAt = log.findLastIndex(({ metadata }) => metadata?.segue?.compaction);
  const from = Math.max(0, summaryAt - (log[summaryAt]?.metadata?.segue?.compaction?.kept ?? 0));
  return new Map(log.slice(from).flatMap(({ metadata }) => Object.entries(metadata?.segue?.instructions ?? {})));
}
