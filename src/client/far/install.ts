import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Writable } from "node:stream";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { readBytes } from "../../config/read.ts";
import { build } from "../../protocol/build.ts";
import { shellQuote } from "../../protocol/command-lines.ts";
import { INSTALL_FOLDER, MARKER } from "./greeting.ts";

/** Reads one line, and runs the installer that is in it. Nothing more is sent until the new link has greeted. */
const BOOTSTRAP = `require("readline").createInterface(process.stdin).once("line", (line) => {
  const { installer, ...order } = JSON.parse(require("zlib").gunzipSync(Buffer.from(line, "base64")));
  const module = { exports: {} };
  new Function("module", "require", installer)(module, require);
  module.exports.install(order);
  process.exit();
})`.replace(/\n\s*/g, " ");

export interface InstallOrder {
  folder: string;
  build: string;
  /** In base64, by their paths. */
  files: Record<string, string>;
}

/** Sends the built programs to a far command that waits for its line, and has it run the new link. */
export async function sendBuild(programs: string, to: Writable): Promise<void> {
  const files: InstallOrder["files"] = {};
  for (const path of await readdir(programs, { recursive: true })) {
    const file = join(programs, path);
    if (!path.startsWith(".") && (await stat(file)).isFile()) files[path] = readBytes(file).toString("base64");
  }
  const installer = `${readBytes(join(programs, "installer.cjs"))}`;
  const order: InstallOrder = { folder: INSTALL_FOLDER, build: `${build.version}-${build.time}`, files };
  const packed = await promisify(gzip)(JSON.stringify({ installer, ...order }), { level: 4 });
  to.write(`${MARKER} node -e ${shellQuote(BOOTSTRAP)} && exec "$HOME/${INSTALL_FOLDER}/bin/segue-link"\n`);
  to.write(`${packed.toString("base64")}\n`);
}
