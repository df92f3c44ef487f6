import { expect, test } from "vitest";
import { todosInSight } from "../../src/protocol/todos/progress.ts";
import { attach, command, converse } from "../support/view.ts";
import { createWorld } from "../support/world.ts";
import { brief, PLAN, todoCall } from "./support.ts";

const PLANNED = ["1 completed Read the parser", "2 in_progress Fix the bug", "3 pending Run the tests"];
const listIn = (view) => brief(view.state.todos);

test("the list is written unasked, lasts through a killed host, compaction and a fork, and goes back with a rewind", async () => {
  const { model, sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  model.reply(PLAN, "words ".repeat(500));
  await converse(view, "plan");
  await converse(view, "recent");
  expect(listIn(view)).toEqual(PLANNED);

  model.reply("THE SUMMARY");
  await converse(view, "/compact");
  const { epoch } = view.state;
  process.kill(sandbox.hostPid("c"), "SIGKILL");
  await expect.poll(() => view.status.kind === "live" && view.state.epoch !== epoch).toBe(true);
  expect(listIn(view)).toEqual(PLANNED);

  // The second call of a reply sees what the first wrote.
  model.reply({ calls: [todoCall("add Ship"), todoCall("update 4 paused")].flatMap(({ calls }) => calls) }, "Added.");
  await converse(view, "more");
  expect(model.requests.at(-1).texts.join()).toMatch(/^(?!.*Added todo 2).*THE SUMMARY.*2\. 🔄 Fix the bug/s);
  await view.submit("/fork copy");
  await view.submit("/rewind 1 --yes");
  expect(listIn(view)).toEqual(PLANNED);
  expect(listIn(await attach(sandbox, "copy"))).toEqual([...PLANNED, "4 paused Ship"]);
  await view.submit("/rewind undo --yes");
  expect(await command(view, "/todo")).toContain("4. ⏸️ Ship");
});

test("a gptme conversation opens with its todos, however far back, and a finished list goes with the next prompt", async () => {
  const { model, sandbox } = await createWorld();
  const log = [
    { role: "user", content: "plan" },
    { role: "assistant", content: '```todo write\nadd "Old one"\n```' },
    { role: "system", content: "Added todo 1: Old one" },
    ...Array.from({ length: 300 }, (_, at) => ({ role: at % 2 ? "assistant" : "user", content: `${at}` })),
  ];
  sandbox.write(`${sandbox.folder("c")}/conversation.jsonl`, log.map((line) => `${JSON.stringify(line)}\n`).join(""));
  const view = await attach(sandbox, "c", { settings: { toolFormat: "markdown" } });
  expect(listIn(view)).toEqual(["1 pending Old one"]);

  model.reply("```todo write\nupdate 1 completed\n```", "Done.");
  await converse(view, "finish");
  expect(brief(todosInSight(view.state))).toEqual(["1 completed Old one"]);
  await converse(view, "something else");
  expect([todosInSight(view.state), listIn(view)]).toEqual([[], ["1 completed Old one"]]);
});
