import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { canonical } from "./paths.ts";
import type { Places } from "./places.ts";
import { inProject } from "./worktree.ts";
import { replaceFile } from "./write.ts";

export function isTrusted(places: Places, workspace: string, risks: string[]): boolean {
  return existsSync(markerOf(places, workspace, risks));
}

/** Trusts exactly what the user was shown. */
export function trustProject(
  places: Places,
  { workspace, untrusted }: { workspace: string; untrusted: string[] },
): void {
  replaceFile(markerOf(places, workspace, untrusted), `${canonical(workspace)}\n`);
}

/** A file for each thing trusted, named by its hash: any change needs a new one, and two hosts cannot race. */
function markerOf(places: Places, workspace: string, risks: string[]): string {
  const hash = createHash("sha256")
    .update(JSON.stringify([canonical(inProject(places, workspace)), risks]))
    .digest("hex");
  return join(places.data, "segue", "trusted", hash);
}
