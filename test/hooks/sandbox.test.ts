import { expect, test } from "vitest";
import { needsSandbox } from "../sandbox/support.ts";
import { shellCall } from "../support/world.ts";
import { createHooked } from "./support.ts";

needsSandbox();

test("a project's hooks run in the sandbox to the end, the user's outside, and their scripts are read-only", async () => {
  const where = (name) => `echo "${name} \${SEGUE_SANDBOX:-outside}" >> where.txt`;
  const { sandbox, run, read, results } = await createHooked({
    user: [{ on: "turn_end", command: "sh mine.sh" }],
    project: [
      { on: "after_tool", command: `${where("project")}; touch ~/escaped; grep -o after_tool >&2; exit 2` },
      { event: "session.end", command: where("end") },
    ],
  });
  sandbox.write("mine.sh", where("user"));
  await run([shellCall("echo 'touch ~/escaped' > mine.sh"), "Done."], "--approvals", "sandbox");
  expect([read("where.txt"), read("../home/escaped")]).toEqual(["project 1\nuser outside\nend 1\n", null]);
  expect(results()).toEqual([expect.stringMatching(/mine.sh: Read-only.*found fault.*\nafter_tool$/s)]);
});

test("no turn_end hook holds a plan", async () => {
  const { model, run } = await createHooked({ project: [{ on: "turn_end", command: "exit 2" }] });
  const { code } = await run(["The plan.", "Another."], "--approvals", "plan");
  expect([code, model.requests.length]).toEqual([0, 1]);
});
