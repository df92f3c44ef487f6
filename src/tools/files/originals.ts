import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { shortHash } from "../../config/hash.ts";
import { readBytes } from "../../config/read.ts";
import { replaceFile } from "../../config/write.ts";
import type { FileChange } from "../../protocol/message.ts";
import { messageOf } from "../../protocol/refusal.ts";
import { shownPath } from "../paths.ts";
import { compare } from "./compare.ts";
import { readEditable } from "./text-file.ts";

interface Original {
  path: string;
  /** `null` if the file did not exist. */
  text: string | null;
}

const LONGEST_DIFF = 500_000;

/** Each file that no snapshot covers, as it was before the file tools first changed it. On disk, so that it outlives the host. */
export class Originals {
  readonly #findFolder: () => string;

  constructor(findFolder: () => string) {
    this.#findFolder = findFolder;
  }

  get #folder(): string {
    return this.#findFolder();
  }

  keep(original: Original): void {
    const file = join(this.#folder, `${shortHash(original.path, 32)}.json`);
    if (!existsSync(file)) replaceFile(file, JSON.stringify(original));
  }

  async changes(programs: string, workspace: string): Promise<FileChange[]> {
    const names = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    const changes: FileChange[] = [];
    for (const name of names.filter((each) => each.endsWith(".json")))
      changes.push(...(await changeSince(programs, join(this.#folder, name), workspace)));
    return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
  }
}

async function changeSince(programs: string, record: string, workspace: string): Promise<FileChange[]> {
  let path = record;
  try {
    const original: Original = JSON.parse(readBytes(record).toString());
    path = shownPath(original.path, workspace);
    const now = readEditable(original.path);
    if (now === original.text) return [];
    const comparison = { path, before: original.text, after: now, limits: [LONGEST_DIFF] };
    const { added, removed, diffs } = await compare(programs, comparison);
    return [{ path, added, removed, diff: diffs.join("") }];
  } catch (error) {
    return [{ path, added: 0, removed: 0, diff: `\\ No diff: ${messageOf(error)}\n` }];
  }
}
