import { once } from "node:events";
import { get } from "node:http";
import { setImmediate as nextTick } from "node:timers/promises";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { expect, onTestFinished, test } from "vitest";
import { EventStream } from "../../src/server/v2/event-stream.ts";

test("a client that reads no events is cut off once it is 32 MB behind", async () => {
  let stream: EventStream;
  const app = new Hono().get("/", (c) => {
    stream = new EventStream(c);
    stream.send("data: {}\n\n");
    return stream.response;
  });
  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, "listening");
  const [response] = await once(get(`http://127.0.0.1:${server.address().port}`), "response");
  response.on("error", () => {});

  let open = true;
  stream.closed.then(() => {
    open = false;
  });
  let megabytes = 0;
  for (; open && megabytes < 200; megabytes++) {
    stream.send("x".repeat(1024 * 1024));
    await nextTick();
  }
  expect(megabytes).toBeGreaterThan(32);
  expect(open).toBe(false);
});
