// Bundles the web UI: index.html, the manifest and its icons, and files under assets/ whose names hold their hash.
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";
import { ICONS, iconFile } from "./web-icons.mjs";

const SCRIPT = "src/views/web/main.tsx";
const STYLES = "src/views/web/styles/main.css";
/** `--page` of theme.css, for the bars around an installed app. */
const PAGE_COLORS = { light: "#ffffff", dark: "#17191a" };

const iconAddress = (icon) => `/icons/${basename(iconFile(icon))}`;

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
    // A proxy with a login of its own wants its cookie for the manifest too.
    '<link rel="manifest" href="/manifest.webmanifest" crossorigin="use-credentials">',
    // iOS rounds the corners itself, and would fill clear ones with black.
    `<link rel="apple-touch-icon" href="${iconAddress(ICONS.find(({ purpose }) => purpose === "maskable"))}">`,
    ...Object.entries(PAGE_COLORS).map(
      ([scheme, color]) => `<meta name="theme-color" content="${color}" media="(prefers-color-scheme: ${scheme})">`,
    ),
    `<link rel="stylesheet" href="${address(outputOf(STYLES)[0])}">`,
    ...preloads,
    `<script type="module" src="${address(script)}"></script>`,
    '<body><div id="app"></div><noscript>Segue needs JavaScript.</noscript></body>',
    "</html>",
  ];
  writeFileSync(join(outdir, "index.html"), `${page.join("\n")}\n`);
  writeManifest(outdir);
  return metafile;
}

/** Makes the UI installable. There is no service worker: with no server there is nothing to show. */
function writeManifest(outdir) {
  for (const icon of ICONS) cpSync(iconFile(icon), join(outdir, iconAddress(icon)));
  const manifest = {
    id: "/",
    name: "Segue",
    short_name: "Segue",
    start_url: "/",
    scope: "/",
    display: "standalone",
    background_color: PAGE_COLORS.light,
    theme_color: PAGE_COLORS.light,
    icons: ICONS.map((icon) => ({
      src: iconAddress(icon),
      sizes: `${icon.size}x${icon.size}`,
      type: "image/png",
      purpose: icon.purpose,
    })),
  };
  writeFileSync(join(outdir, "manifest.webmanifest"), `${JSON.stringify(manifest)}\n`);
}
