import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { Connection } from "../../src/host/connection.ts";
import { createSandbox } from "../support/sandbox.ts";

test("a view that writes while its host ends still gets the host's last lines", async () => {
  const path = join((await createSandbox()).root, "socket");
  const server = createServer().listen(path);
  onTestFinished(() => void server.close());
  // Like a busy process, this view reads nothing before it writes.
  const view = connect(path).pause();
  const [socket] = await once(server, "connection");
  const connection = new Connection(socket, null, { request() {}, leave() {}, close() {} });
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());

  connection.notify("last", {});
  const ended = connection.end();
  await once(socket, "finish");
  const failure = await new Promise((resolve) => view.on("error", () => {}).write("\n", resolve));
  expect(failure ?? null).toBeNull();
  expect(await text(view)).toContain('"last"');
  await ended;
});
