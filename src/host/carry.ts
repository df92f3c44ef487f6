import { existsSync, writeFileSync } from "node:fs";
import { hostFiles, type Places } from "../config/places.ts";
import { readBounded } from "../config/read.ts";
import { removeFile } from "../config/write.ts";
import type { Permissions } from "../protocol/permissions.ts";
import type { HostLaunch } from "../protocol/requests.ts";
import type { Toolbox } from "../tools/toolbox.ts";

/** What a host hands to the one that replaces it. The carry may hold secrets, so it stays in the runtime folder. */
export interface Carry {
  source: HostLaunch["source"];
  permissions?: Permissions;
  shell?: Awaited<ReturnType<Toolbox["shellState"]>>;
  /** The queued prompts that were about to run. */
  due?: string[];
  /** Taken out when the host adds a message or ends in good order, so a successor that finds it knows of a crash. */
  trial?: { startedAt: number; crashesBefore: number };
}

export function readCarry(file: string): Carry | null {
  try {
    return existsSync(file) ? JSON.parse(readBounded(file).toString()) : null;
  } catch {
    return null;
  }
}

export function writeCarry(places: Places, conversation: string, carry: Carry | null): void {
  try {
    const file = hostFiles(places, conversation).carry;
    if (carry) writeFileSync(file, JSON.stringify(carry), { mode: 0o600 });
    else removeFile(file);
  } catch {
    // The next host then starts as a new one does: it asks before it runs anything.
  }
}
