import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readConfig } from "../../src/agent/config.ts";
import { pathsNamedBy } from "../../src/config/mcp.ts";
import { trustProject } from "../../src/config/trust.ts";
import { scriptFiles } from "../../src/tools/sandbox/runs-later.ts";
import { createSandbox } from "../support/sandbox.ts";
import { attach, command, converse, siteOf } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

const SERVER = join(import.meta.dirname, "../support/mcp-server.mjs");
const variable = (name) => `\${${name}}`;
const file = (mcpServers) => JSON.stringify({ mcpServers });
const configOf = (sandbox) => readConfig(siteOf(sandbox), sandbox.folder("c"));

test("a server of .mcp.json starts once it is trusted, with variables that the question does not show", async () => {
  const { model, sandbox } = await createWorld({ MINE: "sesame" });
  const args = [SERVER];
  sandbox.write(
    ".mcp.json",
    file({ docs: { type: "stdio", command: process.execPath, args, env: { OWN: variable("MINE") } } }),
  );
  const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
  expect(await command(view, "/mcp")).toContain("wait for your trust");
  const asked = [];
  view.handlers.ask = async ({ text }) => asked.push(text) && "yes";
  await command(view, "/trust");
  expect(asked[0]).toMatch(/docs of \.mcp\.json: .* OWN="\$\{MINE\}"/);
  model.reply({ calls: [{ name: "mcp__docs__env", input: {} }] }, "Done.");
  await converse(view, "go");
  expect(model.requests.at(-1).texts.at(-1)).toContain('"OWN":"sesame"');
});

test("from a subfolder, the root's servers run at the root with their scripts guarded, and the nearer file wins a name", async () => {
  const { model, sandbox } = await createWorld();
  const workspace = join(sandbox.workspace, "apps/web");
  const script = sandbox.write("apps/web/mcp-server.mjs", readFileSync(SERVER));
  sandbox.write(".git/HEAD", "ref: refs/heads/main\n");
  sandbox.write(
    ".mcp.json",
    file({ docs: { command: process.execPath, args: ["apps/web/mcp-server.mjs"] }, both: { command: "x" } }),
  );
  sandbox.write("apps/.mcp.json", "{,");
  sandbox.write("apps/web/.mcp.json", file({ both: { command: "x", disabled: true } }));
  const config = () => readConfig(siteOf(sandbox), sandbox.folder("c"), { workspace });
  expect(config().project).toMatchObject({
    untrusted: [expect.stringContaining("docs of ../../.mcp.json")],
    warnings: [expect.stringContaining("apps/.mcp.json is not a JSON object")],
  });
  trustProject(sandbox.places, config().project);
  expect(scriptFiles(workspace, config().mcpServers.flatMap(pathsNamedBy))).toEqual([script]);
  const view = await attach(sandbox, "c", { settings: { workspace } });
  await converse(view, "go");
  expect(JSON.stringify(model.requests[0].body.tools)).toContain("mcp__docs__env");
});

test("gptme.toml wins a name, a disabled server stays off, and a change needs new trust", async () => {
  const sandbox = await createSandbox({ TOKEN: "t" });
  const web = {
    type: "http",
    url: variable("BASE:-http://a.invalid"),
    headers: { A: variable("TOKEN"), B: variable("UNSET") },
  };
  sandbox.write(
    ".mcp.json",
    `\ufeff${file({ both: { command: "json" }, web, off: { command: "x", disabled: true } })}`,
  );
  sandbox.write("gptme.toml", `[[mcp.servers]]\nname = "both"\ncommand = "${variable("TOKEN")}"`);
  expect(configOf(sandbox).mcpServers).toEqual([]);
  trustProject(sandbox.places, configOf(sandbox).project);
  expect(configOf(sandbox).mcpServers).toMatchObject([
    { name: "both", command: variable("TOKEN") },
    { name: "web", url: "http://a.invalid", headers: { A: "t", B: variable("UNSET") } },
  ]);
  sandbox.write(".mcp.json", file({ web: { ...web, url: "http://b.invalid" } }));
  expect(configOf(sandbox).mcpServers).toEqual([]);
});

test.each([
  ["{,", "is not a JSON object. JSON allows no comment, and no comma"],
  [file({ a: { args: "x" } }), "mcpServers.a.args must be a list"],
  [" ".repeat(100_001), "over 100 KB"],
  [null, "leads out of the project"],
])("a broken .mcp.json is a warning (%#)", async (text, cause) => {
  const sandbox = await createSandbox();
  if (text) sandbox.write(".mcp.json", text);
  else
    symlinkSync(
      sandbox.write("../home/other.json", file({ a: { command: "x" } })),
      join(sandbox.workspace, ".mcp.json"),
    );
  expect(configOf(sandbox).project).toMatchObject({ untrusted: [], warnings: [expect.stringContaining(cause)] });
});
