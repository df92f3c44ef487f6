import { expect, test } from "vitest";
import { createSandbox } from "../support/sandbox.ts";
import { connect, png, user } from "./support.ts";

const widthsIn = ({ body }) =>
  [...JSON.stringify(body).matchAll(/iVBOR[\w+/=]+/g)].map(([data]) => Buffer.from(data, "base64").readUInt32BE(16));

async function showing(...widths) {
  const { write } = await createSandbox();
  return user("see", { files: widths.map((width, at) => write(`${at}.png`, png(width))) });
}

test("a file is known by its bytes and not its name", async () => {
  const { ask, lastBody } = await connect();
  const { write } = await createSandbox();
  await ask("anthropic", [
    user("see", { files: [write("a.jpg", png(1)), write("b", png(2)), write("c.png", "<html>")] }),
  ]);
  expect(lastBody().messages[0].content.slice(1)).toMatchObject([
    { source: { media_type: "image/png" } },
    { source: { media_type: "image/png" } },
    { text: expect.stringContaining("<html>") },
  ]);
});

test("Claude is not sent an image that is too wide, nor one of 3,000 pixels once there are many", async () => {
  const { ask, server } = await connect();
  const log = [await showing(10, 3000, 9000)];
  log.push((await ask("anthropic", log)).message, await showing(...Array(19).fill(10)));
  await ask("anthropic", log);
  expect(server.requests.map(widthsIn)).toEqual([[10, 3000], Array(20).fill(10)]);
  expect(server.requests[1].texts.join()).toMatch(/1\.png is left out.*2000 pixels.*2\.png is left out.*8000 pixels/);
});

test.each([
  ["At least one of the image dimensions exceed max allowed size: 2000 pixels", [10, 20]],
  ["Image resolution is too high", [10, 2500, 20]],
  ["Could not process image", [10, 3000, 2500]],
  ["At most 3 image(s) may be provided in one request", [3000, 2500, 20]],
])("after '%s' the other images stay, in later turns too", async (message, kept) => {
  const { ask, server } = await connect();
  const log = [await showing(10, 3000, 2500, 20)];
  server.reply({ status: 400, body: { error: { message } } });
  await ask("chat", [...log, (await ask("chat", log)).message, user("more")]);
  expect(server.requests.slice(1).map(widthsIn)).toEqual([kept, kept]);
});

test("a provider that objects to every image is asked only a few times", async () => {
  const { ask, server } = await connect();
  const refusing = (request) =>
    widthsIn(request).length > 0 ? { status: 400, body: { error: "Invalid image" } } : "Fine";
  server.reply(...Array(30).fill(refusing));
  expect((await ask("chat", [await showing(...Array(20).fill(10))])).message.content).toBe("Fine");
  expect(server.requests).toHaveLength(7);
});
