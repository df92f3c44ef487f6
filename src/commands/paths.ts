import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { isDirectory } from "../agent/config.ts";
import { expandHome } from "../config/places.ts";
import type { Site } from "../config/site.ts";
import type { Completion } from "../protocol/outcome.ts";

/** The part of a conversation that gives a typed path its meaning. */
export interface Whereabouts {
  site: Site;
  state: { settings: { workspace: string } };
}

/** A path as the user typed it in a command: from the workspace, with `~`, perhaps in quotes. */
export function typedPath({ state, site }: Whereabouts, text: string): string {
  const bare = text.replace(/^(["'])(.*)\1$/, "$2");
  return resolve(state.settings.workspace, expandHome(bare, site.places.home));
}

/** Folders end in a slash. Dot files are offered once a dot is typed. */
export function completePath(conversation: Whereabouts, typed: string): Completion[] {
  const parent = typed.slice(0, typed.lastIndexOf("/") + 1);
  const start = typed.slice(parent.length);
  const folder = typedPath(conversation, parent);
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => name.startsWith(start) && (start !== "" || !name.startsWith(".")))
      .map((entry) => {
        const isFolder = entry.isDirectory() || (entry.isSymbolicLink() && isDirectory(join(folder, entry.name)));
        return { value: `${parent}${entry.name}${isFolder ? "/" : ""}` };
      });
  } catch {
    return [];
  }
}
