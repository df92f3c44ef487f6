import { isAscii } from "node:buffer";
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bundledPackages } from "../../scripts/notices.mjs";
import { createSandbox, dist } from "../support/sandbox.ts";

const read = (path) => readFileSync(join(dist, "..", path), "utf8");

test("the lockfile names no registry, so it installs from whichever the user has", () => {
  expect(read("package-lock.json")).not.toContain('"resolved"');
});

test.each(["terminal", "host", "server", "acp", "js-yaml", "marked", "mcp-sdk", "toml-patch", "unbash"])(
  "the %s bundle is ASCII, as the loader takes it to be",
  (name) => {
    expect(isAscii(readFileSync(join(dist, `${name}.cjs`)))).toBe(true);
  },
);

test("the notices hold the licence of the programs' libraries and the web UI's, and of no build tool", () => {
  const notices = read("dist/THIRD-PARTY-NOTICES.txt");
  for (const name of ["commander", "hono", "react-dom", "@agentclientprotocol/sdk"]) {
    expect(notices).toContain(read(`node_modules/${name}/LICENSE`).trim());
  }
  expect(notices).toMatch(/^@earendil-works\/pi-tui \S+ \(MIT\)\n\nMIT License/m);
  expect(notices).toMatch(/^@earendil-works\/pi-ai .*\n\nMIT License/m);
  expect(notices).not.toMatch(/^(vitest|esbuild|typescript) /m);
});

test("a package counts as bundled by its innermost folder, and only if some of its code is left", () => {
  const inputs = {
    "src/a.ts": { bytesInOutput: 9 },
    "node_modules/outer/node_modules/@scope/inner/lib/b.js": { bytesInOutput: 9 },
    "node_modules/shaken/c.js": { bytesInOutput: 0 },
  };
  expect(bundledPackages([{ outputs: { "a.cjs": { inputs } } }])).toEqual([
    "node_modules/outer/node_modules/@scope/inner",
  ]);
});

test("a node_modules that is a link is never installed into", async () => {
  const sandbox = await createSandbox();
  const shared = join(sandbox.root, "shared");
  mkdirSync(join(shared, "kept"), { recursive: true });
  symlinkSync(shared, join(sandbox.workspace, "node_modules"));
  sandbox.write("package-lock.json", JSON.stringify({ packages: { "": { devDependencies: { esbuild: "*" } } } }));
  const { status, stderr } = spawnSync(process.execPath, [join(dist, "../scripts/prepare.mjs")], {
    cwd: sandbox.workspace,
    encoding: "utf8",
  });
  expect(stderr).toMatch(/is a link.*: esbuild/);
  expect(status).toBe(1);
  expect(readdirSync(shared)).toEqual(["kept"]);
});
