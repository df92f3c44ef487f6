// `npm run eval`. Node 20 runs no TypeScript, so main.ts is bundled first.
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";

const folder = mkdtempSync(join(tmpdir(), "segue-eval-build-"));
process.once("exit", () => rmSync(folder, { recursive: true }));
const outfile = join(folder, "main.cjs");
await build({
  entryPoints: [join(import.meta.dirname, "main.ts")],
  outfile,
  bundle: true,
  platform: "node",
  mainFields: ["module", "main"],
  loader: { ".py": "text" },
  define: { "import.meta.url": "__filename" },
  logLevel: "error",
});
const { main } = createRequire(import.meta.url)(outfile);
process.exitCode = await main(join(import.meta.dirname, "../dist"));
