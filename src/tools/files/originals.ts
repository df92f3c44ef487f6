import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readBytes } from "../../config/read.ts";
import { replaceFile } from "../../config/write.ts";
import type { FileChange } from "../../protocol/message.ts";
import { messageOf } from "../../protocol/refusal.ts";
import { shownPath } from "../paths.ts";
import { difference } from "./diff.ts";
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
    const file = join(this.#folder, `${createHash("sha256").update(original.path).digest("hex").slice(0, 32)}.json`);
    if (!existsSync(file)) replaceFile(file, JSON.stringify(original));
  }

  changes(workspace: string): FileChange[] {
    const names = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    return names
      .filter((name) => name.endsWith(".json"))
      .flatMap((name) => changeSince(join(this.#folder, name), workspace))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
  }
}

function changeSince(record: string, workspace: string): FileChange[] {
  let path = record;
  try {
    const original: Original = JSON.parse(readBytes(record).toString());
    path = shownPath(original.path, workspace);
    const now = readEditable(original.path);
    if (now === original.text) return [];
    const { added, removed, unified } = difference(path, original.text, now);
    return [{ path, added, removed, diff: unified(LONGEST_DIFF) }];
  } catch (error) {
    return [{ path, added: 0, removed: 0, diff: `\\ No diff: ${messageOf(error)}\n` }];
  }
}
