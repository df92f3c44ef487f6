import { expect, test } from "vitest";
import { declareView } from "../../src/protocol/views.ts";
import { overviewDialog } from "../../src/views/terminal/overview/dialog.ts";
import { Lookout } from "../../src/views/terminal/overview/lookout.ts";
import { plainText } from "../../src/views/terminal/text/line.ts";

const host = (conversation, activity = "idle", more = {}) => ({
  conversation,
  activity,
  views: [],
  workspace: "/w",
  ...more,
});

/** A lookout on hosts whose reports the test makes. */
function createLookout(listed = []) {
  let report = () => {};
  const hosts = { watch: (given) => (report = given), list: async () => listed };
  const lookout = new Lookout(hosts, () => {}, new AbortController().signal);
  return {
    lookout,
    report: (...statuses) => report(statuses),
    states: () => lookout.live.map(({ id, state }) => `${id} ${state}`),
  };
}

test("a subagent's approval counts once, and not where it shows", () => {
  const { lookout, report } = createLookout();
  const waiting = () => ["other", "top", "middle", "leaf", "sibling"].map((here) => lookout.waiting(here).join());
  const family = (above, sibling) => [
    host("top", above),
    host("middle", above, { parent: "top" }),
    host("leaf", "approval", { parent: "middle" }),
    host("sibling", sibling, { parent: "top" }),
  ];
  report(...family("approval", "working"));
  expect(waiting()).toEqual(["leaf", "", "", "", "leaf"]);
  report(...family("approval", "approval"));
  expect(waiting()).toEqual(["leaf,sibling", "", "sibling", "sibling", "leaf"]);
  report(...family("working", "working"));
  expect(waiting()).toEqual(["leaf", "leaf", "leaf", "", "leaf"]);
});

test("an ending waits until it is seen, unless it is old or a subagent's", () => {
  const { lookout, report, states } = createLookout();
  const ended = (kind) => ({ ended: { id: "turn", kind } });
  const views = [declareView("view", "tui")];
  const old = host("old", "idle", ended("done"));
  report(old, host("alone", "working"), host("open", "working"), host("sub", "working", { parent: "open" }));
  const rest = [
    old,
    host("open", "idle", { ...ended("done"), views }),
    host("sub", "idle", { ...ended("done"), parent: "open" }),
  ];
  report(...rest, host("unseen", "idle", ended("failed")), host("works", "working"));
  expect(states()).toEqual(["unseen failed", "works working", "old idle", "open idle", "sub idle"]);
  expect(lookout.waiting("open")).toEqual(["unseen"]);
  for (const now of [views, []]) report(...rest, host("unseen", "idle", { ...ended("failed"), views: now }));
  expect(lookout.waiting("open")).toEqual([]);
});

test("a frozen host is listed as such until it reports", async () => {
  const { lookout, report, states } = createLookout([{ conversation: "frozen", status: null }]);
  report();
  await lookout.findSilent();
  expect(states()).toEqual(["frozen silent"]);
  report(host("frozen"));
  expect(states()).toEqual(["frozen idle"]);
});

test("the mark stays on its conversation as rows move, and Enter never goes to one that was not marked", () => {
  const { lookout, report } = createLookout();
  const picked = [];
  report(host("here"), host("a"), host("b", "approval"));
  const dialog = overviewDialog(
    lookout,
    "here",
    (id) => picked.push(id),
    () => {},
  );
  const press = (name) => dialog.handle({ name, text: "" });
  const rows = () =>
    dialog
      .panel(60, 10)
      .options.map((line) => plainText(line).replace(/(needs approval|finished|idle) +(\S+).*/, "$2"));
  expect(rows()).toEqual(["› b", "  a", "  here"]);
  report(host("here"), host("a", "approval"), host("b"));
  expect(rows()).toEqual(["  a", "› b", "  here"]);
  report(host("here"), host("a", "approval"));
  press("enter");
  expect(picked).toEqual([]);
  press("enter");
  expect(picked).toEqual(["a"]);
});
