// Bundles the programs and the web UI into dist/. Name parts to build only those: `node scripts/build.mjs host web`.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";
import { BUILT_FROM, fingerprint, readJson } from "./checkout.mjs";
import { bundledPackages, noticesFor } from "./notices.mjs";

const { version } = readJson("package.json");
// Not one object, which esbuild would make a module that every other one has to evaluate.
const define = { SEGUE_VERSION: JSON.stringify(version), SEGUE_BUILD_TIME: `${Date.now()}` };

const forNode = {
  outdir: "dist",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  target: "node20",
  format: "cjs",
  mainFields: ["module", "main"],
  define,
  loader: { ".py": "text" },
  // Names and short lines stay, so that a stack trace can be read.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 200,
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
};

/** Reading these would slow every start, so each is a bundle of its own, by this name. src/bin/load.ts lists them too. */
const LIBRARIES = {
  "js-yaml": "js-yaml",
  marked: "marked",
  "mcp-sdk": "src/tools/mcp/mcp-sdk.ts",
  "toml-patch": "@decimalturn/toml-patch",
  unbash: "unbash",
};

const librariesApart = {
  name: "libraries-apart",
  setup(main) {
    for (const [name, source] of Object.entries(LIBRARIES)) {
      const filter = new RegExp(source.startsWith("src/") ? `/${name}\\.ts$` : `^${source}$`);
      main.onResolve({ filter }, () => ({ path: `./${name}`, external: true }));
    }
  },
};

async function launchers() {
  const programs = ["segue", "segue-tui", "segue-server", "segue-acp", "segue-link"];
  const helpers = ["segue-host", "segue-sandbox", "installer"];
  const entryPoints = [...programs, ...helpers].map((name) => `src/bin/${name}.ts`);
  return (await build({ ...forNode, entryPoints })).metafile;
}

/** Nearly all of it is libraries, whose names are not worth their size. */
async function worker() {
  return (await build({ ...forNode, entryPoints: ["src/bin/segue-worker.ts"], minifyIdentifiers: true })).metafile;
}

/**
 * A bundle is read once, so that an upgrade on disk cannot break a process that runs. It is one function, in ASCII,
 * so that src/bin/load.ts can hand it to V8 as it is: wrapping and decoding it there cost a host 9 MB.
 */
async function bundle(name, options = {}) {
  const { metafile, outputFiles } = await build({
    ...forNode,
    define: { ...define, "import.meta.url": "__moduleUrl" },
    plugins: [librariesApart],
    entryPoints: { [name]: `src/bin/bundles/${name}.ts` },
    ...options,
    banner: { js: "(function (module, exports, require, __moduleUrl) {" },
    footer: { js: "})" },
    // A plain script has no import(). With no templates, esbuild leaves other characters only in regular expressions.
    supported: { "dynamic-import": false, "template-literal": false },
    write: false,
  });
  const [{ path, text }] = outputFiles;
  const escaped = (found, unit) => (unit ? `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}` : found);
  // esbuild names each module by a key of its own, for which V8 would make a hidden class at every start.
  const unnamed = text.replace(/(__esm|__commonJS)\(\s*\{\s*"(?:[^"\\]|\\\n)*"\(/g, "$1({module(");
  writeFileSync(path, unnamed.replace(/\\\\|\\?([^\0-\x7f])/g, escaped));
  return metafile;
}

const library = ([name, source]) =>
  bundle(name, { entryPoints: { [name]: source }, plugins: [], minifyIdentifiers: true });

/** Each resolves with esbuild's metafile, or several. */
const parts = {
  launchers,
  worker,
  terminal: () => bundle("terminal"),
  host: () => bundle("host"),
  libraries: () => Promise.all(Object.entries(LIBRARIES).map(library)),
  link: () => bundle("link"),
  server: () => bundle("server"),
  // Most of this one is the protocol's SDK, whose names are a third of its size.
  acp: () => bundle("acp", { minifyIdentifiers: true }),
  web: async () => (await import("./build-web.mjs")).buildWeb({ outdir: "dist/web", define }),
};

const chosen = process.argv.slice(2);
const whole = chosen.length === 0;
const sources = fingerprint();
rmSync(whole ? "dist" : BUILT_FROM, { recursive: true, force: true });
mkdirSync("dist", { recursive: true });
const results = await Promise.allSettled((whole ? Object.keys(parts) : chosen).map((name) => parts[name]()));
for (const { status, reason } of results) {
  if (status === "fulfilled") continue;
  // esbuild has printed its own errors.
  if (!reason.errors) console.error(reason);
  process.exitCode = 1;
}
if (whole && !process.exitCode) {
  writeFileSync("dist/THIRD-PARTY-NOTICES.txt", noticesFor(bundledPackages(results.flatMap(({ value }) => value))));
  writeFileSync(BUILT_FROM, sources);
}
