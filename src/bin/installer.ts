import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { InstallOrder } from "../client/far/install.ts";
import { shellQuote } from "../protocol/command-lines.ts";

const PROGRAMS = ["segue", "segue-tui", "segue-server", "segue-acp", "segue-link"];
/** A live host may still start programs of the build before. */
const KEPT_BUILDS = 3;

/** Runs on a machine that has only Node. A build appears whole, and only then do the commands point to it. */
export function install({ folder, build, files }: InstallOrder): void {
  const [builds, bin] = ["builds", "bin"].map((part) => join(homedir(), folder, part)) as [string, string];
  for (const part of [builds, bin]) mkdirSync(part, { recursive: true });
  const fresh = mkdtempSync(join(builds, ".new-"));
  for (const [path, base64] of Object.entries(files)) {
    mkdirSync(dirname(join(fresh, path)), { recursive: true });
    writeFileSync(join(fresh, path), base64, "base64");
  }
  const home = join(builds, build);
  rmSync(home, { recursive: true, force: true });
  renameSync(fresh, home);
  for (const name of PROGRAMS.filter((each) => `${each}.cjs` in files)) {
    const command = [process.execPath, join(home, `${name}.cjs`)].map(shellQuote).join(" ");
    writeFileSync(join(bin, `.${name}`), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
    renameSync(join(bin, `.${name}`), join(bin, name));
  }
  const newestFirst = readdirSync(builds)
    .map((name) => join(builds, name))
    .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  for (const old of newestFirst.slice(KEPT_BUILDS)) rmSync(old, { recursive: true, force: true });
}
