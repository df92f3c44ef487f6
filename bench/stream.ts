import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { Link } from "../src/protocol/link.ts";
import { socketProtocols, webRoutes } from "../src/protocol/web.ts";
import { browserTest } from "../test/support/browser.ts";
import { gate } from "../test/support/model-server.ts";
import { startServer } from "../test/support/server.ts";
import { bareNode, percentile, report, reportMultiple } from "./figures.ts";
import { compose, createScene, LAST_REPLY, NAME, paintTimes, shown } from "./scene.ts";

const TOKENS = 300;
const TOKEN_EVERY_MS = 20;
/** A page can show nothing sooner than its next frame. */
const FRAME_MS = 1000 / 60;

/** A clock that the page shares. */
const now = () => performance.timeOrigin + performance.now();

/** Numbered words, in paragraphs, each behind a gate. `send` opens them at a model's pace, and gives the times. */
function pacedReply() {
  const gates = Array.from({ length: TOKENS }, gate);
  const words = gates.map((_, n) => `w${n}w${n % 60 === 59 ? "\n\n" : " "}`);
  return {
    step: { text: gates.flatMap((held, n) => [held, words[n]]) },
    words: words.map((word) => word.trim()),
    text: words.join(""),
    async send() {
      const sent = [];
      for (const held of gates) {
        await held.reached;
        await sleep(TOKEN_EVERY_MS);
        sent.push(now());
        held.open();
      }
      return sent;
    },
  };
}

function noteTokens(terminal) {
  const seen = [];
  terminal.emulator.onWriteParsed(() => {
    const time = now();
    const screen = terminal.screen();
    while (screen.includes(`w${seen.length}w`)) seen.push(time);
  });
  return seen;
}

browserTest("token to screen, 95th percentile, three views attached", async ({ page }) => {
  const scene = await createScene();
  const terminals = [await scene.open("segue"), await scene.open("segue-tui")];
  const { link } = await startServer(scene.sandbox);
  await page.goto(link.replace("/#", `/chat/${NAME}#`));
  await page.getByText(LAST_REPLY).waitFor();
  const units = [];
  while (units.length < 15) units.push(await bareNode());

  const reply = pacedReply();
  scene.model.reply(reply.step);
  const [cli, tui] = terminals.map(noteTokens);
  const inPage = paintTimes(page, reply.words);
  await compose(terminals[0], "Count.");
  terminals[0].enter();
  const sent = await reply.send();
  for (const terminal of terminals) await shown(terminal, reply.words.at(-1));

  for (const [view, seen] of Object.entries({ CLI: cli, TUI: tui, browser: await inPage })) {
    expect(seen).toHaveLength(TOKENS);
    const delays = seen.map((time, n) => time - sent[n]);
    const what = `token to screen, 95th percentile, three views attached: ${view}`;
    const [delay, unit] = [percentile(delays, 95), percentile(units, 50)];
    if (view === "browser") reportMultiple(delay - FRAME_MS, unit, 0.1, `${what}, beyond one frame`);
    else reportMultiple(delay, unit, 0.5, what);
  }
});

/** What a tab does, without the drawing. A lost event would cost it a new snapshot, so those are counted. */
async function viewThrough(server, conversation) {
  const dial = async (mode) => {
    const socket = new WebSocket(server.url + webRoutes.socket(conversation, mode), socketProtocols(server.token));
    await once(socket, "open");
    return {
      send: (text) => socket.send(text),
      close: () => socket.close(),
      listen: (onText, onClose) => socket.on("message", (data) => onText(`${data}`)).on("close", onClose),
    };
  };
  const link = await Link.open({ conversation, kind: "web", dial });
  onTestFinished(() => link.close());
  const viewer = { link, text: "", snapshots: 0, ended: false };
  link.subscribe((update) => {
    if (update.type === "reply/grew") viewer.text += update.text;
    if (update.type === "link/snapshot") viewer.snapshots++;
    if (update.type === "turn/ended") viewer.ended = true;
  });
  return viewer;
}

test("one server, 20 streaming conversations, 5 viewers each", async () => {
  const { model, sandbox } = await createScene();
  const server = await startServer(sandbox);
  const audiences = [];
  while (audiences.length < 20) {
    const { id } = await (await server.fetch(webRoutes.conversations, { method: "POST", json: {} })).json();
    audiences.push(await Promise.all(Array.from({ length: 5 }, () => viewThrough(server, id))));
  }
  const replies = audiences.map(pacedReply);
  model.reply(...replies.map(({ step }) => step));
  await Promise.all(audiences.map(([{ link }]) => link.submit("Count.")));
  await expect.poll(() => model.requests.length).toBe(replies.length);
  await Promise.all(replies.map((reply) => reply.send()));

  const viewers = audiences.flat();
  await expect.poll(() => viewers.every(({ ended }) => ended)).toBe(true);
  const whole = viewers.filter(({ text, snapshots }) => text === replies[0].text && snapshots === 0).length;
  const measured = `${whole} of ${viewers.length} viewers got all ${TOKENS} tokens, in order`;
  report({ measured, target: "nothing dropped", met: whole === viewers.length });
});
