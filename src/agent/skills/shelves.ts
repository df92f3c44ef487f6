import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { child } from "../../config/paths.ts";
import { expandHome, type Places } from "../../config/places.ts";
import { foldersDown } from "../../config/repository.ts";
import type { Config } from "../config.ts";

/** A folder of skills and lessons, which gptme keeps side by side, or of commands. */
export interface Shelf {
  path: string;
  holds: "knowledge" | "commands";
  isUsers: boolean;
}

/** The shelves that exist. Of two entries with one name the earlier counts, so a project replaces nothing of the user's. */
export function findShelves({ home, config }: Places, { user, project, lookup }: Config): Shelf[] {
  const { root, workspace } = project;
  const upwards = foldersDown(root, workspace).reverse();
  const within = (folders: string[], names: string[]): string[] =>
    folders.flatMap((folder) => names.map((name) => child(folder, name)));
  const shelves = (holds: Shelf["holds"], isUsers: boolean, paths: string[]): Shelf[] =>
    paths
      .map((path) => expandHome(path, home))
      .map((path) => ({
        path: resolve(workspace, path),
        holds,
        // A relative path leads into whichever project is open.
        isUsers: isUsers && path.startsWith("/"),
      }));
  const extra = lookup("LESSONS_EXTRA_DIRS")?.split(":").filter(Boolean) ?? [];
  const commands = [".agents/commands", ".claude/commands"];
  return [
    ...shelves("knowledge", true, [
      ...[child(config, "lessons"), "~/.agents/lessons"],
      ...[child(config, "skills"), "~/.claude/skills", "~/.agents/skills"],
    ]),
    ...shelves("knowledge", false, [
      ...within(upwards, [".agents/skills", ".claude/skills"]),
      ...["lessons", ".gptme/lessons", "skills", ".gptme/skills", ".cursor/rules", ".cursor/skills"],
    ]),
    ...shelves("knowledge", true, [...extra, ...user.lessonFolders]),
    ...shelves("knowledge", false, project.lessonFolders),
    ...shelves("commands", true, within([home], commands)),
    ...shelves("commands", false, within(upwards, commands)),
  ].filter(({ path }) => existsSync(path));
}
