import { once } from "node:events";
import { connect } from "node:net";
import { describe, expect, test } from "vitest";
import { freePort } from "../support/sandbox.ts";
import { firstOf } from "../support/variants.ts";
import { attach, command, converse, nextApproval, noticesOf } from "../support/view.ts";
import { shellCall, untilFile } from "../support/world.ts";
import { call, createProject, fetchThroughProxy, needsSandbox, serve, USERS } from "./support.ts";

needsSandbox();

const SANDBOX = { settings: { approvalMode: "sandbox" } };
const answer = async (view, given) =>
  view.request("approval/answer", { id: (await nextApproval(view)).id, answer: given });
const resultsIn = (sandbox, id = "c") =>
  sandbox.log(id).flatMap(({ metadata, content }) => (metadata?.segue?.result ? [content] : []));
const devServer = (port) =>
  `node -e 'require("http").createServer((q, r) => r.end("inside " + q.url)).listen(${port}, "127.0.0.1")'`;
const textAt = (url) =>
  fetch(url).then(
    (response) => response.text(),
    () => "unreachable",
  );

describe.each(firstOf(USERS))("as %s", (user) => {
  test("the only network is the proxy, which the allowed hosts bind", async () => {
    const { run } = await createProject();
    const { url, seen } = await serve();
    const other = url.replace("127.0.0.1", "localhost");
    const results = await run(
      [
        `curl -sS ${url}/direct`,
        fetchThroughProxy(`${url}/plain`),
        fetchThroughProxy(`${url}/tunnel`, "-p"),
        fetchThroughProxy(other),
        fetchThroughProxy(other, "-p"),
      ],
      { user, args: ["--approvals", "sandbox", "--allow-hosts", "127.0.0.1"] },
    );
    expect(seen).toEqual(["/plain", "/tunnel"]);
    expect([...results]).toEqual(
      [
        /no network but the proxy/,
        /served/,
        /served/,
        /blocked.*not on the allowed hosts/,
        /403.*blocked.*not on the allowed hosts/s,
      ].map((text) => expect.stringMatching(text)),
    );
  });

  test("a server that is started inside answers on the same port outside, and to the shell", async () => {
    const { run } = await createProject();
    const port = await freePort();
    const visit = async () => {
      await expect.poll(() => textAt(`http://127.0.0.1:${port}/browser`)).toBe("inside /browser");
      return shellCall(`curl -s localhost:${port}/shell`);
    };
    expect((await run([`bg ${devServer(port)}`, visit], { user }))[1]).toContain("inside /shell");
    expect(await textAt(`http://127.0.0.1:${port}`)).toBe("unreachable");
  });
});

test("in a script a new host and a call outside are declined, and the run goes on", async () => {
  const { run, exists } = await createProject();
  const { url, seen } = await serve();
  const results = await run([
    fetchThroughProxy(url),
    call("browser", { url }),
    "# outside\ntouch ../out",
    "echo goes on",
  ]);
  expect([...results]).toEqual(
    [/is a new host/, /not run/, /not run/, /goes on/].map((text) => expect.stringMatching(text)),
  );
  expect([results.code, seen, exists("../out")]).toEqual([0, [], false]);
});

test("a new host asks: for one call, for the conversation, or for the project", async () => {
  const { model, sandbox } = await createProject();
  const [first, second] = [await serve(), await serve()];
  const twice = (url) =>
    shellCall(`${fetchThroughProxy(url)} & ${fetchThroughProxy(url, "-p")}; wait; ${fetchThroughProxy(url)}`);
  model.reply(
    twice(first.url),
    twice(first.url),
    twice(first.url),
    call("browser", { url: first.url }),
    twice(second.url),
    "Done.",
  );
  const view = await attach(sandbox, "c", SANDBOX);
  const ended = converse(view, "go");
  expect(await nextApproval(view)).toMatchObject({ summary: first.host, ofSandbox: true });
  for (const given of [
    { kind: "yes" },
    { kind: "no", reason: "not now" },
    { kind: "always" },
    { kind: "always", forProject: true },
  ])
    await answer(view, given);
  await ended;
  expect([first.seen.length, second.seen.length]).toEqual([7, 3]);
  expect(resultsIn(sandbox)[1]).toContain(`The user declined ${first.host}: not now`);
  expect(await command(view, "/approvals")).toMatch(
    new RegExp(`network ${first.host} +this conversation\n.*network ${second.host} +this project`),
  );

  model.reply(
    shellCall(fetchThroughProxy(second.url)),
    shellCall(fetchThroughProxy(first.url, "--max-time 0.3")),
    "Done.",
  );
  const other = await attach(sandbox, "d", SANDBOX);
  await converse(other, "go");
  await expect.poll(() => other.state.approvals).toEqual([]);
  expect([first.seen.length, second.seen.length]).toEqual([7, 4]);
});

test("a job's question waits past the end of the turn", async () => {
  const { model, sandbox } = await createProject();
  const { url, seen } = await serve();
  model.reply(shellCall(`bg ${untilFile("go")}; ${fetchThroughProxy(url)}`), "Done.");
  const view = await attach(sandbox, "c", SANDBOX);
  await converse(view, "start");
  sandbox.write("go", "");
  await nextApproval(view);
  await converse(view, "something else");
  await answer(view, { kind: "yes" });
  await expect.poll(() => seen).toEqual(["/"]);
});

test("a deny rule wins over the allowed hosts, and the browser follows no redirect to a new host", async () => {
  const { run, sandbox } = await createProject();
  const far = await serve();
  const near = await serve(undefined, (response) =>
    response.writeHead(302, { location: far.url.replace("127.0.0.1", "localhost") }).end(),
  );
  sandbox.write("../home/.config/gptme/config.toml", '[plugin.segue.allow]\nhosts = ["127.0.0.1"]\n');
  expect((await run([call("browser", { url: near.url })]))[0]).toContain("is on another host");
  sandbox.write("gptme.toml", '[plugin.segue.deny]\nhosts = ["127.0.0.1"]\n');
  const args = ["--approvals", "sandbox", "--allow-hosts", "127.0.0.1"];
  expect((await run([fetchThroughProxy(far.url)], { args }))[0]).toContain("deny host 127.0.0.1");
  expect([near.seen, far.seen]).toEqual([["/"], []]);
});

test("the proxy goes through the machine's own, with its login", async () => {
  const { run, sandbox } = await createProject();
  const site = await serve();
  const next = await serve(undefined, (response, { headers }) =>
    response.end(`relayed ${headers["proxy-authorization"]}`),
  );
  next.server.on("connect", async ({ url }, client) => {
    next.seen.push(url);
    const far = connect(site.server.address().port, "127.0.0.1");
    await once(far, "connect");
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client
      .on("error", () => {})
      .pipe(far)
      .pipe(client);
  });
  for (const name of ["HTTP_PROXY", "HTTPS_PROXY"]) sandbox.env[name] = `http://me:pw@${next.host}`;
  const results = await run(
    ["curl -sS http://site.invalid/a", "curl -sSp http://site.invalid:8443/b", "env | grep -c me:pw"],
    {
      args: ["--approvals", "sandbox", "--allow-hosts", "site.invalid"],
    },
  );
  expect([...results]).toEqual(
    [`relayed Basic ${btoa("me:pw")}`, "served", "\n0\n"].map((text) => expect.stringContaining(text)),
  );
  expect([next.seen, site.seen]).toEqual([["http://site.invalid/a", "site.invalid:8443"], ["/b"]]);
});

test("a port that is taken outside stays its owner's, and the user is told", async () => {
  const { model, sandbox } = await createProject();
  const { server, url } = await serve();
  model.reply(
    shellCall(`bg ${devServer(server.address().port)}`),
    shellCall(`bg ${devServer(sandbox.env.GPTME_SERVER_PORT)}`),
    "Done.",
  );
  const view = await attach(sandbox, "c", SANDBOX);
  await converse(view, "go");
  await expect.poll(() => noticesOf(view).match(/is in use outside/g)?.length).toBe(2);
  expect([await textAt(url), await textAt(`http://127.0.0.1:${sandbox.env.GPTME_SERVER_PORT}`)]).toEqual([
    "served",
    "unreachable",
  ]);
});
