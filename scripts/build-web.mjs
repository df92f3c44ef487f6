// Bundles the web UI: index.html, and files under assets/ whose names hold their hash.
import { rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

const SCRIPT = "src/views/web/main.tsx";
const STYLES = "src/views/web/styles/main.css";

/** Returns esbuild's metafile. */
export async function buildWeb({ outdir, define }) {
  rmSync(outdir, { recursive: true, force: true });
  const { metafile } = await build({
    entryPoints: [SCRIPT, STYLES],
    outdir: join(outdir, "assets"),
    entryNames: "[name]-[hash]",
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: ["chrome114", "firefox125", "safari17"],
    define: { ...define, "process.env.NODE_ENV": '"production"' },
    metafile: true,
    logLevel: "warning",
  });

  const outputOf = (entry) => Object.entries(metafile.outputs).find(([, { entryPoint }]) => entryPoint === entry);
  const address = (path) => `/assets/${basename(path)}`;
  const [script, { imports }] = outputOf(SCRIPT);
  const preloads = imports
    .filter(({ kind }) => kind === "import-statement")
    .map(({ path }) => `<link rel="modulepreload" href="${address(path)}">`);
  const page = [
    "<!doctype html>",
    '<html lang="en">',
    '<meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1, viewport-fit=cover, interactive-widget=resizes-content">',
    '<meta name="color-scheme" content="light dark">',
    '<meta name="referrer" content="no-referrer">',
    "<title>Segue</title>",
    '<link rel="icon" href="data:,">',
    `<link rel="stylesheet" href="${address(outputOf(STYLES)[0])}">`,
    ...preloads,
    `<script type="module" src="${address(script)}"></script>`,
    '<body><div id="app"></div><noscript>Segue needs JavaScript.</noscript></body>',
    "</html>",
  ];
  writeFileSync(join(outdir, "index.html"), `${page.join("\n")}\n`);
  return metafile;
}
