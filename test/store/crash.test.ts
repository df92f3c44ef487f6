// `npm run crash-test` runs this with 1,000 kills.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { readRawChatConfig } from "../../src/store/chat-config.ts";
import { readBranches, readLog } from "../../src/store/read.ts";
import { isAlive } from "../support/sandbox.ts";
import { attach, converse, editMessage, resumeQueue } from "../support/view.ts";
import { createWorld, shellCall } from "../support/world.ts";

const KILLS = Number(process.env.SEGUE_TEST_KILLS ?? 24);
const KILLS_A_CONVERSATION = 8;
const NO_TIME_LIMIT = 0;

/** Each piece of work has a token of its own, such as `#12;`, by which it is found again. */
const WORK = {
  turn: (view, token, told) => prompt(view, `say ${token} ${"é".repeat(20_000)}`, token, told),
  call: (view, token, told) => prompt(view, `run ${token}`, token, told),
  queue: (view, token, told) =>
    Promise.all([token, `#0${token.slice(1)}`].map((each) => prompt(view, `say ${each}`, each, told))),
  undo: (view) => view.submit("/undo 2"),
  edit: (view, token) => editMessage(view, 0, `opening ${token}`),
  async config(view, token, told) {
    await view.submit(`/rename ${token}`);
    told.title = token;
  },
};

const works = fc.constantFrom(...Object.keys(WORK));
/** Some work that ends, then some that is cut at this share of the time that it last took. */
const rounds = fc.record({ before: fc.array(works, { maxLength: 2 }), cut: works, share: fc.nat(110) });
const plans = fc.sample(fc.noBias(rounds), KILLS);
const conversations = Array.from({ length: Math.ceil(KILLS / KILLS_A_CONVERSATION) }, (_, at) => [
  at,
  plans.slice(at * KILLS_A_CONVERSATION, (at + 1) * KILLS_A_CONVERSATION),
]);
const took = { turn: 50, call: 100, queue: 50, undo: 5, edit: 5, config: 5 };
const landed = { after: 0 };

async function prompt(view, text, token, told) {
  const ended = new Promise((resolve) =>
    view.subscribe(({ type, id }) => type === "turn/ended" && id === token && resolve()),
  );
  await view.submit(text, { id: token });
  told.prompts.push(token);
  await ended;
}

function answer({ body, texts }) {
  const [, verb, token] = /(say|run) (#\d+;)[^#]*$/.exec(texts.at(-1)) ?? [];
  if (body.messages.at(-1).role !== "user") return "It ran.";
  return verb === "run" ? shellCall(`echo '${token}' >> ran`) : { text: [...`An answer, in pieces, to ${token}`] };
}

const repeated = (items) => items.filter((item, at) => items.indexOf(item) !== at);
const idsIn = (log) => log.flatMap(({ metadata }) => metadata?.segue?.id ?? []);

test.each(conversations)(
  "kill -9 in turns, undos, edits and config writes loses and doubles nothing that was acknowledged (conversation %i)",
  { timeout: NO_TIME_LIMIT },
  async (_, plan) => {
    const { model, sandbox } = await createWorld({ GPTME_CONTEXT_LENGTH: "10000000" });
    model.reply(...Array(200).fill(answer));
    const folder = sandbox.folder("c");
    sandbox.write(join(folder, "config.toml"), '# kept\n[chat]\nname = "first"\n[env]\nOTHER = "kept"\n');
    sandbox.write("ran", "");
    const told = { prompts: [], title: "first" };
    let tokens = 1;
    let onDisk = [];

    /** A new host keeps what the last one left, and has every acknowledged prompt once: in the log, queued, or undone. */
    const reopen = async () => {
      const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
      const log = sandbox.log("c");
      expect(log.slice(0, onDisk.length)).toEqual(onDisk);
      const present = [...idsIn(log), ...view.state.queue.prompts.map(({ id }) => id)];
      const undone = Object.entries(readBranches(folder)).flatMap(([name, branch]) =>
        name.includes("undo") ? idsIn(branch.filter(({ hide }) => !hide).slice(-2)) : [],
      );
      expect([...present, ...undone]).toEqual(expect.arrayContaining(told.prompts));
      const answered = log.flatMap(({ role, content }) => (role === "assistant" && /#\d+;/.exec(content)?.[0]) || []);
      const ran = readFileSync(join(sandbox.workspace, "ran"), "utf8").split("\n");
      const results = log.flatMap(({ call_id }) => call_id ?? []);
      expect([present, answered, ran, results].flatMap(repeated)).toEqual([]);
      // The new host may be in the middle of a write of its own.
      const isLeftOver = (name) => name.endsWith(".tmp") && !name.endsWith(`-${sandbox.hostPid("c")}.tmp`);
      expect(readdirSync(folder, { recursive: true }).filter(isLeftOver)).toEqual([]);

      await resumeQueue(view);
      await expect.poll(() => [view.state.turn, view.state.queue.prompts]).toEqual([null, []]);
      while (view.state.history.start > 0) await view.loadOlder();
      return view;
    };

    for (const { before, cut, share } of plan) {
      const view = await reopen();
      const pid = sandbox.hostPid("c");
      for (const work of before) {
        const start = performance.now();
        await WORK[work](view, `#${tokens++};`, told);
        took[work] = performance.now() - start;
      }
      const token = `#${tokens++};`;
      const earlier = sandbox.log("c");
      let ended = false;
      WORK[cut](view, token, told).then(
        () => (ended = true),
        () => {},
      );
      // The pause picks the moment of the kill; no result depends on it.
      await sleep((took[cut] * share) / 100);
      process.kill(pid, "SIGKILL");
      view.close();
      const { start, messages: shown } = view.state.history;
      const moment = ended ? "after" : cut;
      landed[moment] = (landed[moment] ?? 0) + 1;
      await expect.poll(() => isAlive(pid)).toBe(false);

      const { messages, damaged } = readLog(folder);
      onDisk = messages;
      // At most the line that was being appended is torn.
      expect(damaged.map(({ line }) => line).filter((line) => line !== messages.length + 1)).toEqual([]);
      if (cut === "undo" || cut === "edit") {
        // An undo takes a call with its result.
        const undone = earlier.at(-2)?.call_id ? 3 : 2;
        const rewritten =
          cut === "undo"
            ? earlier.slice(0, Math.max(1, earlier.length - undone))
            : earlier.with(0, { ...earlier[0], content: `opening ${token}` });
        expect(ended ? [rewritten] : [earlier, rewritten]).toContainEqual(messages);
        expect([messages, ...Object.values(readBranches(folder))]).toContainEqual(earlier);
      } else {
        expect(messages.slice(start, start + shown.length)).toEqual(shown);
      }
      const { chat, env } = readRawChatConfig(folder);
      expect([told.title, cut === "config" && token]).toContain(chat.name);
      told.title = chat.name;
      expect([env.OTHER, readFileSync(join(folder, "config.toml"), "utf8").slice(0, 6)]).toEqual(["kept", "# kept"]);
    }

    expect(await converse(await reopen(), "say #0;")).toEqual({ kind: "done" });
    expect([model.rejections, existsSync(join(folder, "branches/main-conflict-0.jsonl"))]).toEqual([[], false]);
  },
);

afterAll(() => process.env.SEGUE_TEST_KILLS && console.log("Kills during each kind of work, and after it:", landed));
