import { join } from "node:path";
import { expect, test } from "vitest";
import { configOf } from "../hooks/support.ts";
import { lastRequest, skillText } from "../skills/support.ts";
import { untilFile } from "../support/world.ts";
import { at, createServedWorld, listen } from "./support.ts";

const REPLY = ["generation_started", "generation_progress", "message_added", "generation_complete"];

test("the API lists a project's commands and skills, and runs one as a prompt that listeners hear once", async () => {
  const { model, sandbox, server, call, create } = await createServedWorld();
  sandbox.write(".claude/commands/audit.md", "Audit $1 closely.");
  sandbox.write(".agents/skills/undo/SKILL.md", skillText("undo"));
  const { commands } = (await call("GET", "/api/v2/commands")).body;
  expect(commands).toEqual(expect.arrayContaining(["/undo", "/audit", "/skill:undo"]));

  const events = await listen(server, "c", await create("c"));
  const post = (id, content) => call("POST", at(id), { role: "user", content });
  expect(await post("c", "/audit login")).toMatchObject({ status: 200, body: { command: true } });
  await events.next("step_complete");
  expect(events.order()).toEqual(["connected", "message_added", ...REPLY]);
  expect(lastRequest(model)).toContain("Audit login closely.");

  await create("elsewhere", { config: {} });
  expect((await post("elsewhere", "/audit login")).body.output).toContain("Unknown command");
});

test("a reply is complete for the API only once the turn_end hook has run, so the next step is not refused", async () => {
  const { model, sandbox, server, call, create } = await createServedWorld();
  const command = `${untilFile("go")}; [ -e held ] || { touch held; echo 'Tests fail.' >&2; exit 2; }`;
  sandbox.write(join(sandbox.places.config, "config.toml"), configOf([{ on: "turn_end", command }]));
  const session_id = await create("c");
  const events = await listen(server, "c", session_id);
  const step = async (message) => (await call("POST", at("c", "/step"), { session_id, message })).status;
  model.reply("One.", "Two.", "Three.");
  await step("first");
  await events.next("message_added", 2);
  expect([await step("too soon"), events.of("generation_complete")]).toEqual([409, []]);

  sandbox.write("go", "");
  await events.next("generation_complete", 2);
  expect(events.order()).toEqual(["connected", "message_added", ...REPLY, "message_added", ...REPLY]);
  expect(events.of("message_added")[2].message.content).toContain("Tests fail.");
  expect(await step("second")).toBe(200);
});
