import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { canonical } from "../../config/paths.ts";
import { openRuntime, type Places } from "../../config/places.ts";
import { isRunning } from "../shell/processes.ts";
import { entryAt } from "./area.ts";

/** A private folder with `tmp` in it. Those that killed hosts left are removed. */
export function makeScratch(places: Places): string {
  const runtime = canonical(openRuntime(places));
  for (const name of readdirSync(runtime)) {
    const owner = /^box(\d+)-/.exec(name)?.[1];
    if (owner && !isRunning(Number(owner))) removeFolder(join(runtime, name));
  }
  const scratch = mkdtempSync(join(runtime, `box${process.pid}-`));
  mkdirSync(join(scratch, "tmp"));
  return scratch;
}

export function removeFolder(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // Some tools, Go among them, leave folders that cannot be written to.
    if (entryAt(folder)?.isDirectory())
      execFileSync("/bin/sh", ["-c", 'chmod -R u+rwx "$0"; rm -rf "$0"; :', folder], { env: {}, stdio: "ignore" });
  }
}
