// What once grew faster than its job. Most figures are CPU time or bytes, so a busy machine changes them little.
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { expect, onTestFinished, test } from "vitest";
import { hostFiles } from "../src/config/places.ts";
import { webRoutes } from "../src/protocol/web.ts";
import { browserTest } from "../test/support/browser.ts";
import { gate } from "../test/support/model-server.ts";
import { startServer } from "../test/support/server.ts";
import { attach, converse } from "../test/support/view.ts";
import { shellCall } from "../test/support/world.ts";
import { percentile, report } from "./figures.ts";
import { startLightModel } from "./light-model.ts";
import { peakMemory, sum } from "./memory.ts";
import { cpuMs, rise, writtenMB } from "./process.ts";
import { createScene, LAST_REPLY, NAME, SHORT, shown } from "./scene.ts";

const linear = { target: "linear", isMet: (whole, tenth) => whole <= 10 * tenth };
const flat = { target: "flat, within 1.5 times", isMet: (whole, tenth) => whole <= 1.5 * tenth };
const atMost = (most) => ({ target: `${most}`, isMet: (whole) => whole <= most });
const shortly = (value) => (value < 10 ? value.toPrecision(2) : value.toFixed(0));

/** `sample` gives a figure for each of `targets`, in their order. It runs at a tenth of the size, and at the whole. */
async function compare(subject, size, targets, sample, runs = 1) {
  const mediansAt = async (length) => {
    const all = [];
    while (all.length < runs) all.push(await sample(length));
    return all[0].map((_, at) =>
      percentile(
        all.map((figures) => figures[at]),
        50,
      ),
    );
  };
  const [tenths, wholes] = [await mediansAt(size / 10), await mediansAt(size)];
  for (const [at, [name, { target, isMet }]] of Object.entries(targets).entries()) {
    const measured = `${shortly(wholes[at])} (${shortly(tenths[at])} at a tenth of the size)`;
    report({ what: `${subject}: ${name}`, measured, target, met: isMet(wholes[at], tenths[at]) });
  }
}

async function hosted(length, env) {
  const scene = await createScene(length);
  const link = await attach(scene.sandbox, NAME, { settings: { approvalMode: "auto" }, env });
  const turn = async (...steps) => {
    scene.model.reply(...steps);
    expect(await converse(link, "Go.")).toEqual({ kind: "done" });
  };
  return { ...scene, link, turn, host: scene.sandbox.hostPid(NAME) };
}

async function lightlyHosted() {
  const light = await startLightModel();
  return { ...(await hosted(SHORT, light.env)), light };
}

const resultsIn = (sandbox) => sandbox.log(NAME).flatMap(({ metadata }) => metadata?.segue?.result?.status ?? []);

/** The pieces, each behind a gate, and a function that opens those at a steady pace. */
function paced(pieces, everyMs) {
  const gates = pieces.map(gate);
  return {
    pieces: pieces.flatMap((piece, at) => [gates[at], piece]),
    async send() {
      for (const held of gates) {
        await held.reached;
        await sleep(everyMs);
        held.open();
      }
    },
  };
}

const PARAGRAPH = `${"The parser drops the **last** field when a line ends in a comma, as `split` trims it. ".repeat(3)}\n\n`;
const filled = (unit, length) => unit.repeat(Math.round(length / unit.length));

test("growth: calls in a turn", () =>
  compare("2,000 calls in a turn", 2000, { "the host's CPU, ms": linear }, async (count) => {
    const { light, turn, host, sandbox } = await lightlyHosted();
    for (let at = 0; at < count; at++) light.call("shell", { command: `true ${at}` });
    const cpu = await rise(() => cpuMs(host), turn);
    expect(resultsIn(sandbox)).toEqual(Array(count).fill("ok"));
    return [cpu];
  }));

test("growth: undo", () => {
  const targets = { "added to the folder, MB": atMost(1), "written, MB": atMost(2), "the host's CPU, ms": linear };
  return compare("ten `/undo` at 100,000 messages", 100_000, targets, async (length) => {
    const { sandbox, link, host } = await hosted(length);
    const folder = sandbox.folder(NAME);
    const size = () => sum(readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)).size));
    const before = [size() / 1e6, writtenMB(host), cpuMs(host)];
    for (let done = 0; done < 10; done++) await link.submit("/undo");
    return [size() / 1e6, writtenMB(host), cpuMs(host)].map((after, at) => after - before[at]);
  });
});

test("growth: a draft", () =>
  compare("a small reply and a call beside a 1 MB draft", 1e6, { "written, MB": atMost(1) }, async (length) => {
    const { link, turn, host } = await hosted();
    await turn(shellCall("true"), "Ready.");
    const base = link.state.draft.revision;
    await link.request("draft/set", { base, text: filled(PARAGRAPH, length), id: "long", revision: "long" });
    await sleep(1000);
    const reply = paced(Array(30).fill("word "), 100);
    const work = () => Promise.all([turn({ text: reply.pieces, ...shellCall("true") }, "Done."), reply.send()]);
    return [await rise(() => writtenMB(host), work)];
  }));

test("growth: a long reply", () => {
  // It goes to the view in pieces and whole, to the file that outlasts a crash, and to the log.
  const targets = { "written, MB": atMost(40), "the CLI's peak RSS, MB": atMost(200), "the CLI's CPU, ms": linear };
  return compare("an 8 MB reply", 8e6, targets, async (length) => {
    const { model, sandbox, open } = await createScene();
    const terminal = await open("segue");
    const link = await attach(sandbox, NAME);
    const host = sandbox.hostPid(NAME);
    const reply = paced(Array(length / 10_000).fill(filled(PARAGRAPH, 10_000)), 10);
    model.reply({ text: [...reply.pieces, "That is all."] });
    await link.submit("Go.");
    link.close();
    const before = [writtenMB(host), cpuMs(terminal.pid)];
    await reply.send();
    await shown(terminal, "That is all.");
    await sleep(500);
    return [writtenMB(host) - before[0], peakMemory(terminal.pid), cpuMs(terminal.pid) - before[1]];
  });
});

const DELTAS = 40;
/** So far apart that each gets a frame of its own. */
const deltas = (unit) => paced(Array(DELTAS).fill(unit), 100);

/** Sends what precedes the deltas, and gives the cost of each of those once the view has drawn that. */
async function costOfDelta(cost, link, reply, drawn) {
  await link.submit("Go.");
  await drawn();
  await sleep(1000);
  return [(await rise(cost, reply.send)) / DELTAS];
}

for (const [kind, start] of [
  ["prose", (length) => filled(PARAGRAPH, length)],
  ["code", (length) => `\`\`\`js\n${filled("const fields = line.split(',');\n", length)}`],
]) {
  browserTest(`growth: a delta in the browser, ${kind}`, ({ page, context }) =>
    compare(`a delta after 200 KB of ${kind}`, 190_000, { "the browser's CPU, ms": flat }, async (length) => {
      const { model, sandbox, link } = await hosted();
      await page.goto((await startServer(sandbox)).link.replace("/#", `/chat/${NAME}#`));
      await page.getByText(LAST_REPLY).waitFor();
      const devtools = await context.newCDPSession(page);
      await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
      const busyMs = async () =>
        (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value *
        1000;
      const reply = deltas("word ");
      model.reply({ text: [`${start(length)}Now `, ...reply.pieces, gate()] });
      return costOfDelta(busyMs, link, reply, () =>
        page.waitForFunction(() => document.body.textContent.includes("Now")),
      );
    }),
  );
}

test("growth: a delta in the TUI", () =>
  compare("a delta after 2 MB of a native `save`", 2e6, { "the TUI's CPU, ms": flat }, async (length) => {
    const { model, link, open } = await hosted();
    const terminal = await open("segue-tui");
    const piece = (call) => ({ choices: [{ index: 0, delta: { tool_calls: [{ index: 0, ...call }] } }] });
    const input = `{"path":"long.js","content":"${filled('const fields = line.split(\\",\\");\\n', length)}`;
    const reply = deltas(piece({ function: { arguments: "word " } }));
    model.reply({
      events: [piece({ id: "long", function: { name: "save", arguments: input } }), ...reply.pieces, gate()],
    });
    return costOfDelta(
      () => cpuMs(terminal.pid),
      link,
      reply,
      () => shown(terminal, "long.js"),
    );
  }));

/** The longest that a host's socket or a server's address leaves a question unanswered during some work. */
async function longestWait(workerData, work) {
  const asker = new Worker(join(import.meta.dirname, "asker.mjs"), { workerData });
  await once(asker, "message");
  await work();
  asker.postMessage("stop");
  return (await once(asker, "message"))[0];
}

async function served(sandbox) {
  const server = await startServer(sandbox);
  const get = async (path) => {
    const response = await server.fetch(path);
    expect(response.status).toBe(200);
    for await (const _ of response.body);
  };
  await get("/api/v2");
  return {
    cpu: () => cpuMs(server.pid),
    get,
    silence: (path) =>
      longestWait({ url: `${server.url}/api/v2`, headers: { authorization: `Bearer ${server.token}` } }, () =>
        get(path),
      ),
  };
}

test("growth: the server's pages", () => {
  const targets = {
    "the server's longest silence in the first, ms": atMost(100),
    "its CPU for each later one, ms": linear,
    "the same with `branches=false`, ms": flat,
  };
  return compare("`GET` with `limit=50` at 100,000 messages", 100_000, targets, async (length) => {
    const { cpu, get, silence } = await served((await createScene(length)).sandbox);
    const path = `/api/v2/conversations/${NAME}?limit=50`;
    const each = async (query, times) => {
      const work = async () => {
        for (let done = 0; done < times; done++) await get(path + query);
      };
      return (await rise(cpu, work)) / times;
    };
    return [await silence(path), await each("", 3), await each("&branches=false", 50)];
  });
});

test("growth: a search", () => {
  const silent = atMost(100);
  const targets = {
    "the server's longest silence, ms": silent,
    "the same in `/api/v2`, ms": silent,
    "CPU, ms": linear,
  };
  return compare("a search of 100,000 messages and 1,000 conversations", 100_000, targets, async (length) => {
    const { sandbox } = await createScene(length);
    const log = `${JSON.stringify({ role: "user", content: PARAGRAPH })}\n`.repeat(20);
    for (let n = 0; n < length / 100; n++) sandbox.write(join(sandbox.folder(`other-${n}`), "conversation.jsonl"), log);
    const { cpu, get, silence } = await served(sandbox);
    const search = `${webRoutes.conversations}?q=nowhere`;
    return [
      await silence(search),
      await silence("/api/v2/conversations?q=nowhere"),
      await rise(cpu, () => get(search)),
    ];
  });
});

function hostSilence({ sandbox, light, turn }, name, input) {
  light.call(name, input);
  return longestWait({ socket: hostFiles(sandbox.places, NAME).socket }, turn);
}

const SILENCE = { "the host's longest silence, ms": atMost(100) };

test("growth: silence in a diff", () =>
  compare(
    "a 5 MB diff",
    5e6,
    SILENCE,
    async (length) => {
      const scene = await lightlyHosted();
      const lines = Array.from({ length: length / 50 }, (_, n) => `${`const field${n} = 1;`.padEnd(49)}\n`);
      scene.sandbox.write("long.js", lines.join(""));
      // A hunk at each end, and many between them.
      const patch = lines
        .filter((_, n) => n % (lines.length / 20) === 0)
        .map((line) => `<<<<<<< ORIGINAL\n${line}=======\n${line.replace("= 1", "= 2")}>>>>>>> UPDATED`);
      const content = lines.map((line, n) => (n % 20 === 0 ? line.replace("const", "let  ") : line)).join("");
      await hostSilence(scene, "shell", { command: "true" });
      const silences = [
        await hostSilence(scene, "patch", { path: "long.js", patch: patch.join("\n") }),
        await hostSilence(scene, "save", { path: "long.js", content }),
      ];
      expect(resultsIn(scene.sandbox)).toEqual(["ok", "ok", "ok"]);
      return [Math.max(...silences)];
    },
    3,
  ));

test("growth: silence in a page", () =>
  compare(
    "a 4 MB page",
    4e6,
    SILENCE,
    async (length) => {
      const scene = await lightlyHosted();
      const part = `<h2>Fields</h2><p>${PARAGRAPH.repeat(8)}<a href="/more">More</a></p>`;
      const site = createServer((_, response) =>
        response.setHeader("content-type", "text/html").end(`<html><body>${filled(part, length)}</body></html>`),
      ).listen(0, "127.0.0.1");
      onTestFinished(() => void site.close());
      await once(site, "listening");
      await hostSilence(scene, "shell", { command: "true" });
      const url = `http://127.0.0.1:${site.address().port}/`;
      const silence = await hostSilence(scene, "browser", { url });
      expect(scene.sandbox.log(NAME).at(-2).content).toContain("## Fields");
      return [silence];
    },
    3,
  ));
