import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { fetchPage } from "../../src/tools/web/fetch.ts";
import { createToolbox } from "../support/toolbox.ts";

/** Serves `routes` on loopback. A route is a handler, or a content type and a body. */
async function site(routes, allowHosts = ["127.0.0.1"]) {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    const route = routes[request.url];
    if (typeof route === "function") return route(response);
    response
      .writeHead(route ? 200 : 404, { "content-type": route?.[0] ?? "text/plain" })
      .end(route?.[1] ?? "No such page");
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const box = await createToolbox({ allowHosts: () => allowHosts });
  return { ...box, origin, asked, browse: (path, signal) => box.call("browser", { url: origin + path }, signal) };
}

const redirect = (location) => (response) => response.writeHead(302, { location }).end();

test("a page comes back as Markdown, without its scripts and menus, once approved", async () => {
  const html = `<!doctype html><html><head><title>The guide</title><script>alert(1)</script></head><body>
    <nav><a href="/">Menu</a></nav><article><h2>Set-up</h2><p>${"Call snake_case, and wait for it. ".repeat(30)}
    See <a href="next">more</a>.</p><pre><code class="language-js">a &lt; b</code></pre>
    <table><thead><tr><th>key</th><th>value</th></tr></thead><tbody><tr><td>a</td><td>1</td></tr></tbody></table></article></body></html>`;
  const { prepare, run, origin, asked, tool } = await site({ "/docs/a": ["text/html", html] });
  const prepared = await prepare("browser", tool("browser").fromText(`${origin}/docs/a`, ""));
  expect([prepared.harmless, asked]).toEqual([false, []]);
  const { content } = await run(prepared);
  const parts = ["# The guide", "## Set-up", "snake_case", `[more](${origin}/docs/next)`, "```js\na < b\n```"];
  for (const part of [...parts, "| key | value |\n| a | 1 |"]) expect(content).toContain(part);
  expect(content).not.toMatch(/alert|Menu/);
});

test("fragments, other encodings and plain data keep their text", async () => {
  const { browse } = await site({
    "/fragment": ["text/html", "<p>café “x”"],
    "/headless": ["text/html", "<!doctype html><html><head><title>T</title></head><p>café “x”</html>"],
    "/header": ["text/html; charset=iso-8859-1", Buffer.from("<p>caf\xe9 \x93x\x94", "latin1")],
    "/meta": ["text/html", Buffer.from('<meta charset="windows-1252"><p>caf\xe9 \x93x\x94', "latin1")],
    "/bom": ["text/plain", Buffer.from("\ufeffcafé “x”", "utf16le")],
    "/json": ["application/json", '{"a": "<b>café “x”</b>"}'],
  });
  for (const path of ["/fragment", "/headless", "/header", "/meta", "/bom", "/json"]) {
    expect((await browse(path)).content).toContain("café “x”");
  }
});

test("allowed hosts are checked before the first request and at each redirect", async () => {
  const routes = {
    "/near": redirect("/end"),
    "/end": ["text/plain", "the end"],
    "/file": redirect("file:///nonexistent"),
  };
  const { browse, prepare, origin, asked } = await site(routes);
  const otherName = origin.replace("127.0.0.1", "localhost");
  routes["/far"] = redirect(`${otherName}/forbidden`);
  expect((await browse("/near")).content).toBe(`Content of ${origin}/end\n\nthe end`);
  await expect(browse("/far")).rejects.toThrow(/redirects to .*not on the allowed hosts/);
  await expect(browse("/file")).rejects.toThrow("not an http or https URL");
  await expect(prepare("browser", { url: `${otherName}/forbidden` })).rejects.toThrow("allowed hosts (127.0.0.1)");
  await expect(prepare("browser", { url: origin.replace("//", "//a:b@") })).rejects.toThrow("credentials");
  expect(asked).not.toContain("/forbidden");
  await expect((await site({}, [])).browse("/")).rejects.toThrow("allowed hosts (none)");
});

test("errors, loops, binary files and oversized pages are named", async () => {
  const { browse } = await site({
    "/loop": redirect("/loop"),
    "/pdf": ["application/pdf", "%PDF"],
    "/packed": (response) =>
      response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(Buffer.alloc(6 << 20))),
    "/cut": (response) => response.destroy(),
  });
  expect(await browse("/none")).toEqual({
    status: "failed",
    content: expect.stringMatching(/HTTP 404\n\nNo such page/),
  });
  await expect(browse("/loop")).rejects.toThrow("more than 10 times");
  await expect(browse("/pdf")).rejects.toThrow("application/pdf");
  await expect(browse("/packed")).rejects.toThrow("5 MB");
  await expect(browse("/cut")).rejects.toThrow("Could not fetch");
});

test("a long page is cut, with all of it in a file", async () => {
  const text = "a line\n".repeat(20_000);
  const { content } = await (await site({ "/": ["text/plain", text] })).browse("/");
  expect(content.length).toBeLessThan(33_000);
  expect(readFileSync(content.match(/is in (\S+)\]/)[1], "utf8")).toBe(text);
});

test("a page with too many tags for Markdown comes back as plain text", async () => {
  const html = `<script>alert(1)</script>${"<p>Some <b>bold</b> text</p>".repeat(5001)}`;
  const { content } = await (await site({ "/": ["text/html", html] })).browse("/");
  expect(content).toMatch(/\/\n\nSome bold text\nSome bold text\n/);
});

test("a page that never ends can be interrupted, and times out", async () => {
  const { browse, origin, asked } = await site({ "/": (response) => response.write("start") });
  const interrupt = new AbortController();
  const result = browse("/", interrupt.signal);
  await expect.poll(() => asked).toEqual(["/"]);
  interrupt.abort();
  expect((await result).status).toBe("interrupted");
  await expect(fetchPage(new URL(origin), null, new AbortController().signal, 0.05)).rejects.toThrow("no whole answer");
});
