import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Places } from "../config/places.ts";
import { readBounded } from "../config/read.ts";
import { ancestorsOf } from "../protocol/families.ts";
import { conversationExists, faultOfId } from "./ids.ts";
import { SAVED_FILE } from "./saved.ts";

/** The parent that a subagent's `segue.json` names. That conversation may be gone. */
export function recordedParent(folder: string): string | undefined {
  const file = join(folder, SAVED_FILE);
  if (!existsSync(file)) return undefined;
  try {
    const bytes = readBounded(file);
    // Quotes in a draft are escaped, so most files, however long, need no parsing.
    if (!bytes.includes('"parent"')) return undefined;
    const { parent } = JSON.parse(new TextDecoder().decode(bytes));
    return typeof parent === "string" && !faultOfId(parent) ? parent : undefined;
  } catch {
    return undefined;
  }
}

/** For one listing: gives a conversation's parent while that exists, and reads each file once. */
export function parentFinder(places: Places): (id: string) => string | undefined {
  const known = new Map<string, string | undefined>();
  const existingParent = (id: string): string | undefined => {
    if (!known.has(id)) {
      const parent = recordedParent(join(places.logs, id));
      known.set(id, parent !== undefined && conversationExists(places, parent) ? parent : undefined);
    }
    return known.get(id);
  };
  // Names that were used again can make a conversation its own ancestor.
  return (id) => (ancestorsOf(id, existingParent).includes(id) ? undefined : existingParent(id));
}
