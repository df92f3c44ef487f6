import { existsSync } from "node:fs";
import { canonical, child, isInside } from "./paths.ts";
import type { Places } from "./places.ts";
import { foldersDown } from "./repository.ts";

/** gptme's names in gptme's order, and Claude Code's file of personal notes. */
const NAMES = [
  ...["AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "COPILOT.md", "GEMINI.md"],
  ...[".github/copilot-instructions.md", ".cursorrules", ".windsurfrules"],
];

export function instructionFilesIn(folder: string): string[] {
  return NAMES.map((name) => child(folder, name)).filter(existsSync);
}

/** The user's own: in the config folder, and in each folder from home down to just above the project. */
export function usersInstructionFiles({ config, home }: Places, projectRoot: string): string[] {
  const above = isInside(home, projectRoot) ? foldersDown(canonical(home), canonical(projectRoot)).slice(0, -1) : [];
  return [config, ...above].flatMap(instructionFilesIn);
}
