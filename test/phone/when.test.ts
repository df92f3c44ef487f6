import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Notifier } from "../../src/host/notify/notifier.ts";
import { COMEBACK_MS, IN_USE_MS } from "../../src/host/notify/presence.ts";
import { View } from "../../src/host/view.ts";
import { PresenceReporter } from "../../src/protocol/presence.ts";
import { reduce } from "../../src/protocol/reducer.ts";
import { pageOf, restingState } from "../../src/protocol/state.ts";
import { declareView } from "../../src/protocol/views.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const HOUR = 3_600_000;

/** A notifier over a conversation's state, with a turn running that a view of this kind has just asked for. */
function scene(kind = "cli") {
  const journal = { state: restingState("a", "epoch", pageOf([], ""), {}) };
  const attached = new Set();
  const sent = [];
  const notifier = new Notifier({
    journal,
    attached: () => [...attached],
    isLed: () => [...attached].some(({ info }) => info.kind === "parent"),
    send: async (reason) => void sent.push(reason),
  });
  const emit = (event) => {
    journal.state = reduce(journal.state, event);
    notifier.follow(event);
  };
  const showViews = () => emit({ type: "views/changed", views: [...attached].map(({ info }) => info) });
  const it = {
    notifier,
    emit,
    showViews,
    attach(viewKind) {
      const view = new View(declareView(`view-${attached.size}`, viewKind), "/");
      attached.add(view);
      showViews();
      return view;
    },
    detach(view) {
      attached.delete(view);
      showViews();
    },
    prompt(view, id) {
      notifier.heard(view, "input/submit", { id });
      it.begin(id);
    },
    begin: (id) => emit({ type: "turn/changed", turn: { id } }),
    /** Views that are `awake` say that they have shown it. */
    end(ending, awake = [...attached]) {
      emit({ type: "turn/ended", id: journal.state.turn.id, ending: { kind: ending } });
      for (const view of awake) notifier.notePresence(view, "shown");
    },
    ask: (id) => emit({ type: "approval/asked", approval: { id } }),
    settle: (id) => emit({ type: "approval/settled", id }),
    /** Lets time pass, and gives what was sent in it. */
    async after(ms) {
      await vi.advanceTimersByTimeAsync(ms);
      return sent.splice(0);
    },
  };
  it.view = it.attach(kind);
  it.prompt(it.view, "first");
  return it;
}

test("an approval calls once, a minute after the user's last key in a terminal that stays open", async () => {
  const { notifier, view, ask, after } = scene();
  ask("a");
  expect(await after(IN_USE_MS - 1)).toEqual([]);
  notifier.notePresence(view, "used");
  expect(await after(IN_USE_MS - 1)).toEqual([]);
  // What a view asks by itself is no sign of its user.
  notifier.heard(view, "view/greet", {});
  expect(await after(1)).toEqual(["approval"]);
  notifier.notePresence(view, "used");
  expect(await after(HOUR)).toEqual([]);
});

test("an approval that is answered in time calls nobody", async () => {
  const { ask, settle, after } = scene();
  ask("a");
  await after(IN_USE_MS - 1);
  settle("a");
  expect(await after(HOUR)).toEqual([]);
});

test.each([
  ["closed", ({ detach, view }) => detach(view)],
  ["hidden", ({ notifier, view }) => notifier.notePresence(view, "hidden")],
  [
    "parked",
    ({ view, showViews }) => {
      view.info.parked = true;
      showViews();
    },
  ],
])("a view that is %s is out of use within seconds", async (_, leave) => {
  const it = scene();
  it.ask("a");
  leave(it);
  expect(await it.after(COMEBACK_MS - 1)).toEqual([]);
  expect(await it.after(1)).toEqual(["approval"]);
});

test("a reload calls nobody, and a tab that only reconnects is no user", async () => {
  const { notifier, view, ask, attach, detach, after } = scene("web");
  ask("a");
  detach(view);
  await after(COMEBACK_MS - 1);
  notifier.notePresence(attach("web"), "used");
  expect(await after(IN_USE_MS - 1)).toEqual([]);
  attach("web");
  expect(await after(1)).toEqual(["approval"]);
});

test("approvals that come and go while the user is away are one call, and the next after their return is another", async () => {
  const { notifier, view, ask, settle, after } = scene();
  await after(HOUR);
  ask("a");
  ask("b");
  expect(await after(0)).toEqual(["approval"]);
  settle("a");
  settle("b");
  ask("c");
  expect(await after(HOUR)).toEqual([]);
  notifier.heard(view, "approval/answer", {});
  settle("c");
  ask("d");
  expect(await after(HOUR)).toEqual(["approval"]);
});

test("a question calls once, also one that is asked after the user has gone", async () => {
  const { view, after } = scene();
  await after(HOUR);
  void view.ask({ kind: "text", text: "The commit message" });
  expect(await after(HOUR)).toEqual(["question"]);
});

test("a plan waits as an approval does, in place of its turn's end", async () => {
  const { emit, end, after } = scene();
  emit({ type: "permissions/changed", permissions: { mode: "plan", grants: [] } });
  const message = { role: "assistant", content: "Plan", metadata: { segue: { plan: "proposed" } } };
  emit({ type: "history/appended", id: "plan", message });
  end("done");
  expect(await after(HOUR)).toEqual(["plan"]);
});

test.each([
  ["done", ["done"]],
  ["failed", ["failed"]],
  ["stepLimit", ["stepLimit"]],
  ["interrupted", []],
])("a turn that ends as %s with the user away sends %j at once", async (ending, reasons) => {
  const { end, after } = scene();
  await after(HOUR);
  end(ending);
  expect(await after(0)).toEqual(reasons);
  expect(await after(HOUR)).toEqual([]);
});

test("an answer that a view in use shows is no news, but one that reaches a closed laptop is", async () => {
  const { view, prompt, end, after } = scene();
  end("done");
  expect(await after(HOUR)).toEqual([]);
  prompt(view, "second");
  end("done", []);
  expect(await after(HOUR)).toEqual(["done"]);
});

test("a failure just after the user's last key calls them, unless they touch a view", async () => {
  const { notifier, view, prompt, end, after } = scene();
  end("failed");
  expect(await after(HOUR)).toEqual(["failed"]);
  prompt(view, "second");
  end("failed");
  notifier.notePresence(view, "used");
  expect(await after(HOUR)).toEqual([]);
});

test("of queued prompts only the last calls", async () => {
  const { begin, end, after } = scene();
  await after(HOUR);
  end("done");
  begin("queued");
  expect(await after(HOUR)).toEqual([]);
  end("done");
  expect(await after(HOUR)).toEqual(["done"]);
});

test.each(["script", "api"])(
  "a turn of the %s kind of view calls nobody, but a person's after it does",
  async (kind) => {
    const { attach, prompt, ask, settle, end, after } = scene(kind);
    ask("a");
    expect(await after(HOUR)).toEqual([]);
    settle("a");
    end("failed");
    expect(await after(HOUR)).toEqual([]);
    prompt(attach("tui"), "second");
    ask("b");
    expect(await after(HOUR)).toEqual(["approval"]);
  },
);

test("nothing is sent once the conversation is closed here", async () => {
  const { notifier, emit, ask, end, after } = scene();
  ask("a");
  emit({ type: "host/closed", closing: { reason: "stop" } });
  expect(await after(HOUR)).toEqual([]);
  end("done");
  notifier.flush({ reason: "stop" });
  expect(await after(HOUR)).toEqual([]);
});

test.each([
  ["idle", ["failed"]],
  ["stop", ["failed"]],
  ["deleted", []],
  ["released", []],
])("a host that closes as %s just after its user left sends %j", async (reason, reasons) => {
  const { notifier, view, detach, emit, end, after } = scene();
  end("failed");
  detach(view);
  notifier.flush({ reason });
  emit({ type: "host/closed", closing: { reason } });
  expect(await after(HOUR)).toEqual(reasons);
});

test("keys that are typed into the agent's terminal are use", async () => {
  const { notifier, view, ask, after } = scene();
  await after(HOUR);
  notifier.heard(view, "terminal/type", {});
  ask("a");
  expect(await after(IN_USE_MS - 1)).toEqual([]);
  expect(await after(1)).toEqual(["approval"]);
});

test("a view reports use every few seconds, and at once after a turn or being hidden", () => {
  const signs = [];
  const reporter = new PresenceReporter((sign) => signs.push(sign));
  for (let second = 0; second < 7; second++) {
    reporter.used();
    vi.advanceTimersByTime(1000);
  }
  expect(signs.splice(0)).toEqual(["used", "used"]);
  reporter.follow({ type: "turn/ended" });
  reporter.used();
  reporter.hidden();
  reporter.used();
  expect(signs).toEqual(["shown", "used", "hidden", "used"]);
});
