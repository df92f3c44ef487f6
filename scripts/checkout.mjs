// Brings a checkout up to date. This runs before anything is installed, so it imports only Node's own modules.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

/** Holds the fingerprint of the sources of the last whole build. */
export const BUILT_FROM = "dist/.sources";

export const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));

export function fingerprint() {
  const within = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
  const inputs = ["package.json", "package-lock.json", "tsconfig.json", ...within("scripts"), ...within("src")];
  const hash = createHash("sha256");
  for (const path of inputs.sort()) {
    // An editor's lock file is a link to nothing.
    if (statSync(path, { throwIfNoEntry: false })?.isFile()) hash.update(`${path}\0`).update(readFileSync(path));
  }
  return hash.digest("hex");
}

export function installIfMissing() {
  const { packages } = readJson("package-lock.json");
  const missing = Object.keys(packages[""].devDependencies).filter((name) => {
    const manifest = `node_modules/${name}/package.json`;
    return !existsSync(manifest) || readJson(manifest).version !== packages[`node_modules/${name}`].version;
  });
  if (missing.length === 0) return;
  if (lstatSync("node_modules", { throwIfNoEntry: false })?.isSymbolicLink()) {
    console.error(`node_modules is a link, so it is left alone. Install these where it points: ${missing.join(", ")}`);
    process.exit(1);
  }
  console.error("Installing the build tools…");
  // An outer npm hands its own settings down, such as the --global of an install from git.
  const own = ["--global=false", "--location=project", "--dry-run=false", "--include=dev"];
  run("npm", ["ci", ...own, "--ignore-scripts", "--loglevel=error"]);
}

export function buildIfStale() {
  if (existsSync(BUILT_FROM) && readFileSync(BUILT_FROM, "utf8") === fingerprint()) return;
  console.error("Building Segue…");
  run(process.execPath, ["scripts/build.mjs"]);
}

/** Standard input and output are left to the program that follows, which may be in a pipe. */
function run(command, args) {
  const { status, error } = spawnSync(command, args, { stdio: ["ignore", 2, 2] });
  if (error) console.error(error.message);
  if (status !== 0) process.exit(status ?? 1);
}
