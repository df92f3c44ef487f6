// Bundles the programs and the web UI into dist/. Name parts to build only those: `node scripts/build.mjs host web`.
import { readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const { version } = JSON.parse(readFileSync("package.json", "utf8"));
const define = { SEGUE_BUILD: JSON.stringify({ version, time: Date.now() }) };

/** Each bundle is one file, so that an upgrade on disk cannot break a process that runs. */
function nodeProgram(entryPoints, options = {}) {
  return build({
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
    logLevel: "warning",
    ...options,
  });
}

const parts = {
  launchers: () =>
    nodeProgram(["segue", "segue-tui", "segue-server", "segue-host"].map((name) => `src/bin/${name}.ts`)),
  terminal: () => nodeProgram({ terminal: "src/bin/bundles/terminal.ts" }),
  host: () => nodeProgram({ host: "src/bin/bundles/host.ts" }),
  server: () => nodeProgram({ server: "src/bin/bundles/server.ts" }),
  web: async () => (await import("./build-web.mjs")).buildWeb({ outdir: "dist/web", define }),
};

const chosen = process.argv.slice(2);
if (chosen.length === 0) rmSync("dist", { recursive: true, force: true });
const results = await Promise.allSettled(
  (chosen.length > 0 ? chosen : Object.keys(parts)).map((name) => parts[name]()),
);
for (const { status, reason } of results) {
  if (status === "fulfilled") continue;
  // esbuild has printed its own errors.
  if (!reason.errors) console.error(reason);
  process.exitCode = 1;
}
