import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { tryJson } from "../protocol/json.ts";
import type { Grant } from "../protocol/permissions.ts";
import { shortHash } from "./hash.ts";
import { canonical } from "./paths.ts";
import type { Places } from "./places.ts";
import { readBytes } from "./read.ts";
import { inProject } from "./worktree.ts";
import { replaceFile } from "./write.ts";

// A project's grants lie outside it, so that no repository can bring its own. Each is a file, so two hosts cannot race.

const schema = z.object({ tool: z.string(), prefix: z.optional(z.string()) });

export function projectGrants(places: Places, root: string): Grant[] {
  const folder = folderOf(places, root);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names
    .sort()
    .flatMap((name) => z.safeParse(schema, tryJson(readBytes(join(folder, name)).toString())).data ?? []);
}

export function grantForProject(places: Places, root: string, grant: Grant): void {
  replaceFile(
    fileOf(places, root, grant),
    `${JSON.stringify({ ...grant, project: canonical(inProject(places, root)) })}\n`,
  );
}

export function revokeForProject(places: Places, root: string, grant: Grant): void {
  rmSync(fileOf(places, root, grant), { force: true });
}

function folderOf(places: Places, root: string): string {
  return join(places.data, "segue", "grants", shortHash(canonical(inProject(places, root)), 32));
}

function fileOf(places: Places, root: string, { tool, prefix }: Grant): string {
  return join(folderOf(places, root), `${shortHash(JSON.stringify([tool, prefix]), 32)}.json`);
}
