import { once } from "node:events";
import { cpSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LocalHosts } from "../../src/client/local/hosts.ts";
import { openLink } from "../../src/client/open.ts";
import { dist } from "../support/sandbox.ts";
import { converse, siteOf } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

// The tools' own tests run from source. Bundled, these libraries are minified, in strict mode, and evaluated late.
test("the built host reads a web page with its bundled libraries", async () => {
  const paragraph = `<p>${"Crème brûlée needs <b>cream</b>, eggs and sugar. ".repeat(20)}</p>`;
  const site = createServer((_request, response) => {
    response.writeHead(200, { "content-type": "text/html; charset=windows-1252" });
    response.end(`<title>Pudding</title><nav>Site menu</nav><article>${paragraph}</article>`, "latin1");
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void site.close());
  await once(site, "listening");

  const { model, sandbox } = await createWorld();
  model.reply({ calls: [{ name: "browser", input: { url: `http://127.0.0.1:${site.address().port}/` } }] }, "Read.");
  expect((await sandbox.run("segue", ["-n", "--allow-hosts", "127.0.0.1", "Read it."])).code).toBe(0);
  const result = model.requests.at(-1).texts.at(-1);
  expect(result).toContain("Crème brûlée needs **cream**, eggs");
  expect(result).not.toContain("Site menu");
});

test("a host whose install has been removed still connects an MCP server, and keeps a config's layout", async () => {
  const { model, sandbox } = await createWorld();
  const site = { ...siteOf(sandbox), programs: join(sandbox.root, "programs") };
  cpSync(dist, site.programs, { recursive: true });
  const view = await openLink(
    { site, hosts: new LocalHosts(site, { source: "terminal" }) },
    { conversation: "c" },
    "cli",
  );
  onTestFinished(() => view.close());
  rmSync(site.programs, { recursive: true });

  const config = join(sandbox.folder("c"), "config.toml");
  sandbox.write(config, readFileSync(config, "utf8").replace("[chat]", "[chat] # mine"));
  await view.request("settings/change", { stream: false });
  expect(readFileSync(config, "utf8")).toMatch(/^\[chat\] # mine$.*^stream = false$/ms);

  const [command, server] = [process.execPath, join(import.meta.dirname, "../support/mcp-server.mjs")];
  const servers = `[[mcp.servers]]\nname = "late"\ncommand = "${command}"\nargs = ["${server}"]\n`;
  sandbox.write(join(sandbox.places.config, "config.toml"), `[mcp]\nenabled = true\n${servers}`);
  await converse(view, "hello");
  expect(JSON.stringify(model.requests[0].body.tools)).toContain("mcp__late__echo");
});
