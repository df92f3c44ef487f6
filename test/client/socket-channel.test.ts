import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { socketChannel } from "../../src/client/local/socket-channel.ts";
import { createSandbox } from "../support/sandbox.ts";

test("a write to a closed socket loses none of the lines that the other end sent before", async () => {
  const path = join((await createSandbox()).root, "socket");
  // Like a busy or frozen process, this end reads nothing before it writes.
  const server = createServer({ pauseOnConnect: true }).listen(path);
  onTestFinished(() => void server.close());
  const other = connect(path);
  const [socket] = await once(server, "connection");
  other.write("last words\n", () => other.destroy());
  await once(other, "close");

  const channel = socketChannel(socket);
  channel.send("too late");
  const lines = [];
  await new Promise((resolve) => channel.listen((line) => lines.push(line), resolve));
  expect(lines).toEqual(["last words"]);
});
