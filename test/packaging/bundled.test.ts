import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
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
