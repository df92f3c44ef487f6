// A seeded run of views that act at random over connections that delay, lose and double their requests.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { replaceDraft } from "../../src/protocol/draft.ts";
import { seenOfQueued } from "../../src/protocol/seen.ts";
import { readBranches } from "../../src/store/read.ts";
import { startModelServer } from "../support/model-server.ts";
import { createSandbox } from "../support/sandbox.ts";
import { attach, messageAt, resumeQueue } from "../support/view.ts";
import { attachOverWire } from "../support/wire.ts";
import { promptsIn, shellCall } from "../support/world.ts";

const contents = (messages) => messages.map(({ content }) => content);
const lastOf = ({ history }, role) =>
  history.start + history.messages.findLastIndex((message) => message.role === role);
const pick = (items, choice) => items[choice % items.length];
const queueOf = ({ queue }) => queue.prompts.map(({ id, text }) => ({ id, text }));

// A promise compares the state that a sender saw with the host's state just before it took the request.
// Each looks at texts, and not at the ids and revisions by which the host decides.
const sameLog = (seen, before) => expect(contents(before.history.messages)).toEqual(contents(seen.history.messages));
const sameStart = (seen, before) =>
  expect(contents(before.history.messages).slice(0, seen.history.messages.length)).toEqual(
    contents(seen.history.messages),
  );
const sameTurn = (seen, before) => expect([undefined, seen.turn?.id]).toContain(before.turn?.id);
const sameQueued = (prompt) => (_seen, before) =>
  expect(queueOf(before)).toContainEqual({ id: prompt.id, text: prompt.text });

/** Each gives the request and its promise, or nothing if the view shows nothing to act on. */
const ACTS = {
  prompt: (view, token) => [view.submit(`prompt-${token}`)],
  call: (view, token) => [view.submit(`call-${token}`)],
  append: (view, token) => [view.request("message/append", { message: { role: "user", content: `append-${token}` } })],
  steer: (view, token) => view.state.turn && [view.submit(`steer-${token}`, { steer: true }), sameTurn],
  stop: (view) => view.state.turn && [view.interrupt(), sameTurn],
  approve(view) {
    const [approval] = view.state.approvals;
    const isSeen = (_seen, before) => expect(before.approvals).toContainEqual(approval);
    return approval && [view.request("approval/answer", { id: approval.id, answer: { kind: "yes" } }), isSeen];
  },
  draft: (view, token) => [
    replaceDraft(view, `draft ${token}`).then((taken) => taken || Promise.reject(new Error("stale"))),
    (seen, before) => expect(before.draft.text).toBe(seen.draft.text),
  ],
  undo: (view) => [view.submit("/undo"), sameLog],
  retry: (view) =>
    lastOf(view.state, "assistant") > 0 && [
      view.request("turn/start", {
        id: `retry-${Math.random()}`,
        from: messageAt(view, lastOf(view.state, "assistant")),
      }),
      sameLog,
    ],
  retryCommand: (view) =>
    lastOf(view.state, "user") > 0 && [
      view.submit("/retry").then(({ output }) => output && Promise.reject(new Error("nothing to retry"))),
      sameLog,
    ],
  edit: (view, token) => [
    view.request("message/edit", { ...messageAt(view, 0), content: `edited ${token}` }),
    sameStart,
  ],
  retype(view, token) {
    const index = lastOf(view.state, "user");
    return (
      index > 0 && [
        view.request("message/retype", {
          id: `t${token}`,
          ...messageAt(view, index),
          text: `retyped-${token}`,
          rerun: true,
        }),
        sameLog,
      ]
    );
  },
  remove: (view) =>
    lastOf(view.state, "user") > 0 && [
      view.request("message/delete", messageAt(view, lastOf(view.state, "user"))),
      sameStart,
    ],
  fork(view) {
    const { message: after, seen } = messageAt(view, view.state.history.messages.length - 1);
    return [view.request("conversation/fork", { after, seen }), sameStart];
  },
  drop(view, _token, choice) {
    const { prompts } = view.state.queue;
    return (
      prompts.length > 0 && [
        view.submit(`/queue drop ${(choice % prompts.length) + 1}`),
        sameQueued(pick(prompts, choice)),
      ]
    );
  },
  editQueued(view, token, choice) {
    const prompt = pick(view.state.queue.prompts, choice);
    return (
      prompt && [
        view.request("queue/edit", { prompt: seenOfQueued(prompt), text: `${prompt.text}+${token}` }),
        sameQueued(prompt),
      ]
    );
  },
  hurry(view, _token, choice) {
    const prompt = pick(view.state.queue.prompts, choice);
    const promises = (seen, before) => [sameQueued(prompt)(seen, before), sameTurn(seen, before)];
    return (
      prompt && [
        view.request("queue/steer", { prompt: seenOfQueued(prompt), turn: view.state.turn?.id ?? null }),
        promises,
      ]
    );
  },
  resume: (view) =>
    view.state.queue.held && [
      resumeQueue(view),
      (seen, before) => expect(queueOf(before)).toEqual(expect.arrayContaining(queueOf(seen))),
    ],
};

const FAULTS = ["none", "none", "delay", "delay", "lose", "double", "doubleLate"];

const steps = fc.array(
  fc.record({
    act: fc.constantFrom(
      ...Object.keys(ACTS),
      "prompt",
      "call",
      "approve",
      "approve",
      "attach",
      "detach",
      "cut",
      "kill",
    ),
    fault: fc.constantFrom(...FAULTS),
    choice: fc.nat(),
    lateBy: fc.integer({ min: 1, max: 6 }),
    pause: fc.nat(30),
  }),
  { minLength: 130, maxLength: 130 },
);

test.each(fc.sample(steps, { numRuns: 3, unbiased: true }).map((sampled, run) => [run, sampled]))(
  "delayed, lost and doubled requests, cuts and kills (run %i) act only on what was seen, once, and leave every view equal to the log",
  async (_run, sampled) => {
    const model = await startModelServer();
    const sandbox = await createSandbox({ ...model.env, TOOL_FORMAT: "tool" });
    let calls = 0;
    const reply = ({ body }) => {
      const last = body.messages.at(-1);
      const asksForCall = last.role === "user" && /call-\d+\W*$/.test(JSON.stringify(last.content));
      return asksForCall
        ? shellCall(`echo run-${++calls} >> ran`)
        : { text: [...`reply ${model.requests.length} in small pieces`] };
    };
    model.reply(...Array(2000).fill(reply));
    sandbox.write("ran", "");
    const views = [await attachOverWire(sandbox, "c", "cli"), await attachOverWire(sandbox, "c")];
    const witness = await attach(sandbox, "c");
    const statesBefore = watchMarks(witness);
    const faults = new Map();
    const acrossKill = new Set();
    const late = [];
    const answers = [];
    let now = 0;
    const misbehave = (view) => {
      view.wire.meddle = ({ params: { ticket } }, pass) => {
        const mark = `${view.view.id} ${ticket.number}`;
        const deliver = () =>
          pass({
            jsonrpc: "2.0",
            id: "mark",
            method: "view/update",
            params: { view: { ...view.view, parking: mark } },
          });
        const { fault, lateBy } = faults.get(view) ?? {};
        faults.delete(view);
        if (fault === "lose") late.push({ due: now + lateBy, go: () => view.reconnect() });
        if (fault === "delay" || fault === "doubleLate") late.push({ due: now + lateBy, go: deliver });
        if (fault === "double") deliver();
        if (fault !== "lose" && fault !== "delay") deliver();
      };
    };
    views.forEach(misbehave);

    for (const { act, fault, choice, lateBy, pause } of sampled) {
      now++;
      for (const { due, go } of late) if (due === now) go();
      const view = pick(views, choice);
      if (act === "attach" && views.length < 5) misbehave(views[views.push(await attachOverWire(sandbox, "c")) - 1]);
      if (act === "detach" && views.length > 2 && view.pending.length === 0)
        views.splice(views.indexOf(view), 1)[0].close();
      if (act === "cut") view.reconnect();
      if (act === "kill" && choice % 2 === 0) {
        // The witness may be the last to reach the next host, and so miss what these meet there.
        for (const {
          view: { id },
          pending,
        } of views)
          for (const { number } of pending) acrossKill.add(`${id} ${number}`);
        await killHost(witness);
      }

      const seen = view.state;
      faults.set(view, { fault, lateBy });
      const [answer, promise] = (seen.history.start === 0 && ACTS[act]?.(view, now, choice >> 3)) || [];
      const mark = `${view.view.id} ${view.pending.at(-1)?.number}`;
      const request = { act, token: `${act}-${now}`, seen, promise, mark };
      if (answer)
        answers.push(
          answer.then(
            () => request,
            (refusal) => ({ ...request, refusal }),
          ),
        );
      // The pause varies where the next action falls; no result depends on it.
      await sleep(pause);
    }
    faults.clear();
    for (const { due, go } of late) if (due > now) go();
    const requests = await Promise.all(answers);

    await expect
      .poll(async () => {
        for (const { id } of witness.state.approvals)
          await witness.request("approval/answer", { id, answer: { kind: "yes" } });
        if (witness.state.queue.held) await resumeQueue(witness);
        await witness.request("host/status", {});
        return [witness.state.turn, witness.state.queue.prompts];
      })
      .toEqual([null, []]);

    const taken = requests.filter(({ refusal }) => !refusal);
    const checked = taken.filter(({ promise, mark }) => promise && statesBefore.has(mark) && !acrossKill.has(mark));
    for (const { seen, promise, mark } of checked) promise(seen, statesBefore.get(mark));
    expect(checked.length).toBeGreaterThan(5);

    // A new view's snapshot is the host's state.
    const newcomer = await attach(sandbox, "c");
    const whole = async (view) => {
      while (view.state.history.start > 0) await view.loadOlder();
      return view.state;
    };
    for (const view of views)
      await expect.poll(async () => isDeepStrictEqual(await whole(view), await whole(newcomer))).toBe(true);
    const log = sandbox.log("c");
    expect((await whole(newcomer)).history.messages).toEqual(log);

    // What was removed on purpose is in a branch. A prompt that left the queue unsent was seen there by who dropped it.
    const everLogged = new Set(
      [log, ...Object.values(readBranches(sandbox.folder("c")))].flatMap(promptsIn).map((text) => text.split("+")[0]),
    );
    const dropped = requests
      .filter(({ act }) => act === "drop")
      .flatMap(({ seen }) => queueOf(seen).map(({ text }) => text.split("+")[0]));
    const isUnsure = ({ refusal }) => refusal?.kind === "unavailable";
    for (const request of requests.filter(({ act }) => ["prompt", "call", "steer", "append"].includes(act))) {
      if (!isUnsure(request) && !dropped.includes(request.token))
        expect(everLogged.has(request.token), request.token).toBe(!request.refusal);
    }
    const forks = requests.filter(({ act }) => act === "fork");
    const made = readdirSync(sandbox.places.logs).filter((name) => name !== "c" && !name.startsWith("tmp")).length;
    expect(made).toBeLessThanOrEqual(forks.filter((fork) => !fork.refusal || isUnsure(fork)).length);
    const ran = readFileSync(join(sandbox.workspace, "ran"), "utf8").split("\n").filter(Boolean);
    expect([new Set(promptsIn(log)).size, new Set(ran).size]).toEqual([promptsIn(log).length, ran.length]);
  },
);

/** Each request is sent just behind a change of its view that names it, so the witness has the state that it met. */
function watchMarks(witness) {
  const states = new Map();
  witness.subscribe(({ type, views }) => {
    const { state } = witness;
    if (type !== "views/changed" || state.history.start > 0) return;
    // The first to come is the one that the host acts on.
    for (const { parking: mark } of views) if (!states.has(mark)) states.set(mark, state);
  });
  return states;
}

async function killHost(witness) {
  const { epoch } = witness.state;
  process.kill((await witness.request("host/status", {})).pid, "SIGKILL");
  await expect.poll(() => witness.status.kind === "live" && witness.state.epoch !== epoch).toBe(true);
}
