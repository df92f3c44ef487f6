import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { channelPair } from "../../src/host/channel-pair.ts";

function heardOn(channel) {
  const heard = [];
  channel.listen(
    (text) => heard.push(text),
    () => heard.push("closed"),
  );
  return heard;
}

test("texts arrive in order and never during the send, and both ends then hear one close", async () => {
  const [view, host] = channelPair();
  view.send("before the host listens");
  const [byView, byHost] = [view, host].map(heardOn);
  view.send("two");
  host.send("answer");
  view.close();
  view.send("too late");
  host.close();
  expect([byView, byHost]).toEqual([[], []]);
  await nextTurn();
  view.close();
  await nextTurn();
  expect([byView, byHost]).toEqual([
    ["answer", "closed"],
    ["before the host listens", "two", "closed"],
  ]);
});

test("a paused end loses nothing, though the other has closed", async () => {
  const [view, host] = channelPair();
  const heard = heardOn(view);
  view.pause();
  host.send("last words");
  host.close();
  await nextTurn();
  expect(heard).toEqual([]);
  view.resume();
  await nextTurn();
  expect(heard).toEqual(["last words", "closed"]);
});
