// Bundles the programs and the web UI into dist/. Name parts to build only those: `node scripts/build.mjs host web`.
import { rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { BUILT_FROM, fingerprint, readJson } from "./checkout.mjs";
import { bundledPackages, noticesFor } from "./notices.mjs";

const { version } = readJson("package.json");
const define = { SEGUE_BUILD: JSON.stringify({ version, time: Date.now() }) };

/** Each bundle is one file, so that an upgrade on disk cannot break a process that runs. */
async function nodeProgram(entryPoints) {
  const { metafile } = await build({
    entryPoints,
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    bundle: true,
    platform: "node",
    target: "node20",
    format: "cjs",
    mainFields: ["module", "main"],
    define: { ...define, "import.meta.url": "__moduleUrl" },
    banner: { js: 'const __moduleUrl = "file://" + __filename;' },
    // src/bin/load.ts runs a bundle as a plain script, in which there is no import().
    supported: { "dynamic-import": false },
    // Names and short lines stay, so that a stack trace can be read.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: "none",
    metafile: true,
    logLevel: "warning",
  });
  return metafile;
}

/** Each resolves with esbuild's metafile. */
const parts = {
  launchers: () =>
    nodeProgram(["segue", "segue-tui", "segue-server", "segue-host"].map((name) => `src/bin/${name}.ts`)),
  terminal: () => nodeProgram({ terminal: "src/bin/bundles/terminal.ts" }),
  host: () => nodeProgram({ host: "src/bin/bundles/host.ts" }),
  server: () => nodeProgram({ server: "src/bin/bundles/server.ts" }),
  web: async () => (await import("./build-web.mjs")).buildWeb({ outdir: "dist/web", define }),
};

const chosen = process.argv.slice(2);
const whole = chosen.length === 0;
const sources = fingerprint();
rmSync(whole ? "dist" : BUILT_FROM, { recursive: true, force: true });
const results = await Promise.allSettled((whole ? Object.keys(parts) : chosen).map((name) => parts[name]()));
for (const { status, reason } of results) {
  if (status === "fulfilled") continue;
  // esbuild has printed its own errors.
  if (!reason.errors) console.error(reason);
  process.exitCode = 1;
}
if (whole && !process.exitCode) {
  writeFileSync("dist/THIRD-PARTY-NOTICES.txt", noticesFor(bundledPackages(results.map(({ value }) => value))));
  writeFileSync(BUILT_FROM, sources);
}
