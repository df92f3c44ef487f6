import { expect, onTestFinished, test, vi } from "vitest";
import { Link } from "../../src/protocol/link.ts";
import { restingState } from "../../src/protocol/state.ts";

/** A link to a stand-in for a host, which answers while `host.answers` is set, on a clock that the test moves. */
async function linkTo(options) {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const host = { answers: true, dials: 0, heard: [] };
  const state = restingState("c", "epoch", { start: 0, messages: [], ids: [], revision: "" }, {});
  const dial = async () => {
    host.dials++;
    const ends = {};
    const tell = (message) => queueMicrotask(() => ends.onText(JSON.stringify({ jsonrpc: "2.0", ...message })));
    return {
      listen: (onText, onClose) => Object.assign(ends, { onText, onClose }),
      close: () => queueMicrotask(ends.onClose),
      send(text) {
        const { id, method } = JSON.parse(text);
        host.heard.push(method);
        if (!host.answers || id === undefined) return;
        if (method === "view/attach") tell({ method: "state/snapshot", params: state });
        tell({ id, result: { now: Date.now(), questions: [] } });
      },
    };
  };
  const link = await Link.open({ conversation: "c", dial, ...options });
  onTestFinished(() => link.close());
  return { link, host };
}

test.each([0, 700, 1499, 1501, 60_000])(
  "a remote link that goes silent after %i ms shows it within five seconds",
  async (ms) => {
    const { link, host } = await linkTo({ kind: "web", remote: true });
    await vi.advanceTimersByTimeAsync(ms);
    expect(link.silent).toBe(false);
    host.answers = false;
    await vi.advanceTimersByTimeAsync(4999);
    expect(link.silent).toBe(true);
  },
);

test("a silent remote link dials again, and an attach with no answer is given up and tried anew", async () => {
  const { link, host } = await linkTo({ kind: "web", remote: true });
  host.answers = false;
  await vi.advanceTimersByTimeAsync(8000);
  expect([link.status.kind, host.dials]).toEqual(["reconnecting", 2]);
  host.answers = true;
  await vi.advanceTimersByTimeAsync(21_000);
  expect([link.status.kind, link.silent, host.dials]).toEqual(["live", false, 3]);
});

test("an idle terminal leaves its host asleep, and shows silence once it waits for something", async () => {
  const { link, host } = await linkTo({ kind: "cli" });
  await vi.advanceTimersByTimeAsync(60_000);
  expect(host.heard).toEqual(["view/attach"]);
  host.answers = false;
  link.submit("hello").catch(() => {});
  await vi.advanceTimersByTimeAsync(4999);
  expect([link.silent, link.status.kind, link.pending.length]).toEqual([true, "live", 1]);
});
