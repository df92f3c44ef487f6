import { expect, test } from "vitest";
import { attach, converse, noticesOf } from "../support/view.ts";
import { shellCall } from "../support/world.ts";
import { createProject, needsSandbox } from "./support.ts";

needsSandbox();

test("a job that a change of mode ends says so, and one that exits keeps its code", async () => {
  const { model, sandbox } = await createProject();
  const view = await attach(sandbox, "c", { settings: { approvalMode: "sandbox" } });
  model.reply(shellCall("bg sleep 600"), shellCall("bg sh -c 'exit 137'"), "Started.", shellCall("true"), "Ran.");
  await converse(view, "start");
  await expect.poll(() => noticesOf(view)).toContain("Job #2 exited with code 137");
  await view.submit("/approvals auto");
  await converse(view, "go on");
  await expect.poll(() => noticesOf(view)).toContain("Job #1 was ended by the change of approval mode: `sleep 600`");
});
