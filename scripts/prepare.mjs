// Installs what is missing, and builds if the sources have changed. npm runs this on install and pack too.
import { lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { buildIfStale, installIfMissing } from "./checkout.mjs";

const { env } = process;

if (env._PACOTE_NO_PREPARE_ && (env.npm_config_global === "true" || env.npm_config_location === "global")) {
  unlinkTemporaryClone();
} else {
  installIfMissing();
  buildIfStale();
}

/**
 * `npm install -g` from git runs an inner install that inherits --global (npm/cli#3692). That one installs no build
 * tools, and links its temporary clone into the prefix, so the real install would be unpacked into the clone and be
 * deleted with it. npm runs this script again when it packs the clone, and that run builds.
 */
function unlinkTemporaryClone() {
  const installed = join(env.npm_config_global_prefix, "lib/node_modules", env.npm_package_name);
  if (!lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  if (realpathSync(installed) !== process.cwd()) return;
  unlinkSync(installed);
  mkdirSync(installed);
}
