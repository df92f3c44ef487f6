import { statSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod/mini";
import { isInside } from "../../config/paths.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { branchNames } from "../../store/read.ts";

// Python clients send null for what they leave out.
export const optionalText = z.nullish(z.string());
export const count = z.int().check(z.minimum(1));
export const autoConfirm = z.nullish(z.union([z.boolean(), z.int().check(z.minimum(0))]));
export const files = z.nullish(z.array(z.string()));
export const newMessage = { role: z.enum(["system", "user", "assistant"]), content: z.string(), files };

/** A switch in an address. */
export const onOff = z.optional(z.stringbool());

export function requireMainBranch(folder: string, branch: string | null | undefined): void {
  if (!branch || branch === "main") return;
  if (!branchNames(folder).includes(branch)) throw new Refusal("missing", `Branch not found: ${branch}`);
  throw new Refusal("invalid", `The branch ${branch} can only be read. A conversation goes on in main, or in a fork.`);
}

/** The absolute path of a file in one of the folders. A relative path is tried in each. */
export function fileWithin(folders: string[], file: string): string {
  const candidates = file.includes("\0") ? [] : folders.map((folder) => resolve(folder, file));
  const found = candidates.find((path) => isFile(path) && folders.some((folder) => isInside(folder, path)));
  if (found) return found;
  throw new Refusal("invalid", `${JSON.stringify(file)} is not a file in the workspace or the conversation's folder.`);
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
