import { once } from "node:events";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { webRoutes } from "../../src/protocol/web.ts";
import { attach, converse, hostsOf } from "../support/view.ts";
import { createServedWorld, listen, openSocket } from "./support.ts";

const ID = "native-tools";

test("a socket that awaits a host opens at once, starts none, and passes its request on once there is one", async () => {
  const { sandbox, server } = await createServedWorld();
  sandbox.recorded(ID);
  const socket = openSocket(server, ID, "await");
  await once(socket, "open");
  const answered = once(socket, "message");
  socket.send(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "host/status", params: {} }));
  expect(await hostsOf(sandbox).list()).toEqual([]);
  await attach(sandbox, ID);
  expect(JSON.parse((await answered)[0]).result.pid).toBe(sandbox.hostPid(ID));
});

test("an event stream with no host hears of another program's write, of each later host, and of deletion", async () => {
  const { sandbox, server } = await createServedWorld();
  const folder = sandbox.recorded(ID);
  const stream = await listen(server, ID);
  const added = () => stream.of("message_added").map(({ message }) => message.content);
  appendFileSync(join(folder, "conversation.jsonl"), '{"role":"user","content":"from gptme"}\n');
  await expect.poll(added).toContain("from gptme");
  for (const prompt of ["one", "two"]) {
    const view = await attach(sandbox, ID, { settings: { workspace: sandbox.workspace } });
    await expect.poll(() => view.state.views.map(({ kind }) => kind)).toContain("api");
    await converse(view, prompt);
    await expect.poll(added).toContain(prompt);
    view.close();
    await hostsOf(sandbox).stop(ID, "stop");
  }
  rmSync(folder, { recursive: true });
  await expect.poll(() => stream.ended).toBe(true);
});

test("a code serves one attempt, however often that attempt asks", async () => {
  const { server, call } = await createServedWorld();
  const code = server.link.split("#code=")[1];
  const statuses = [];
  for (const attempt of ["mine", "mine", "other", undefined]) {
    statuses.push((await call("POST", webRoutes.session, { code, attempt })).status);
  }
  expect(statuses).toEqual([200, 200, 401, 401]);
});
