import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { WrittenLogs } from "../../src/server/v2/written-logs.ts";
import { logHolds } from "../../src/store/pieces.ts";
import { atOnce } from "../../src/store/steps.ts";
import { linesOf, logFile, user } from "../store/support.ts";
import { createSandbox } from "../support/sandbox.ts";
import { startServer } from "../support/server.ts";

const messages = Array.from({ length: 600 }, (_, n) => user(`${n} é ${"x".repeat(1000)}`));
const stored = messages.map((message) => ({ ...message, metadata: { segue: { id: "own" } } }));
const LOG = `${linesOf(...stored.slice(0, 10))}torn\n\n${linesOf(...stored.slice(10))}`;

test("the pages of a long log are right across its pieces, its damage and its changes", async () => {
  const sandbox = await createSandbox();
  const file = sandbox.write(logFile(sandbox), LOG);
  sandbox.write(join(sandbox.folder("c"), "branches/other.jsonl"), linesOf(user("before")));
  const server = await startServer(sandbox);
  const get = (query, headers) => server.fetch(`/api/v2/conversations/c?${query}`, { headers });
  const read = async (query) => (await get(query)).json();

  expect(await read("")).toMatchObject({ log: messages, branches: { main: messages, other: [user("before")] } });
  const page = await read("limit=300&before=400&branches=false");
  expect(page).toMatchObject({ log: messages.slice(100, 400), before: 100, has_more: true, total_messages: 600 });
  expect(page.branches).toEqual({});
  expect((await read("before=0")).log).toEqual([]);

  const known = { "if-none-match": (await get("limit=1")).headers.get("etag") };
  expect((await get("limit=1", known)).status).toBe(304);
  sandbox.write(file, LOG.replace("300 é", "??? é"));
  expect((await (await get("limit=1", known)).json()).branches.main[300].content).toMatch(/^\?\?\? é/);
  appendFileSync(file, linesOf(user("next")));
  expect(await read("limit=1")).toMatchObject({ log: [user("next")], total_messages: 601 });
});

test("a log is not read again until it changes, and after an append only its last piece is parsed", async () => {
  const sandbox = await createSandbox();
  const file = sandbox.write(logFile(sandbox), LOG);
  const logs = new WrittenLogs();
  const first = atOnce(logs.runsOf(file));
  expect(first.length).toBeGreaterThan(3);
  expect(atOnce(logs.runsOf(file))).toBe(first);
  appendFileSync(file, linesOf(user("next")));
  expect(atOnce(logs.runsOf(file)).filter((run) => !first.includes(run))).toHaveLength(1);
});

test("a search pauses within a long log, and finds text however JSON has spelled it", async () => {
  const sandbox = await createSandbox();
  const folder = sandbox.folder("c");
  const spelled = String.raw`{"role":"user","content":"\u0041 \u212Aey a\/b \"Caf\u00c9\"\nnext"}`;
  sandbox.write(logFile(sandbox), `${LOG}${linesOf({ ...user("secret"), hide: true })}${spelled}`);
  for (const sought of ["a key", "a/b", '"café"\nnext', "é", "599 é x"])
    expect(atOnce(logHolds(folder, sought)), sought).toBe(true);
  for (const sought of ["secret", "content", "torn"]) expect(atOnce(logHolds(folder, sought)), sought).toBe(false);
  expect([...logHolds(folder, "nowhere")].length).toBeGreaterThan(3);
});
