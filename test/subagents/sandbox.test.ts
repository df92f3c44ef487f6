import { expect, test } from "vitest";
import { createProject, needsSandbox } from "../sandbox/support.ts";
import { shellCall } from "../support/world.ts";
import { delegates, play, resultsIn } from "./support.ts";

needsSandbox();

test("the subagents of a sandboxed turn are confined, in a worktree too, and a read-only one runs any command that reads", async () => {
  const { model, sandbox, exists } = await createProject();
  const escapes = (name) => shellCall(`touch ${name} ${sandbox.home}/${name} ${sandbox.workspace}/${name}-direct`);
  play(model, {
    go: [delegates("one", { task: "two", worktree: true }, { task: "three", name: "three", read_only: true }), "Done."],
    one: [escapes("one"), "Done."],
    two: [escapes("two"), "Done."],
    three: [shellCall("sh -c 'cat a.txt; touch three'"), "Done."],
  });
  expect((await sandbox.run("segue", ["-n", "--approvals", "sandbox", "--name", "p", "go"])).code).toBe(0);
  const names = ["one", "two", "three", "two-direct", "../home/one", "../home/two"];
  expect(names.filter(exists)).toEqual(["one", "two"]);
  expect(resultsIn(sandbox, "p-three")[0].content).toMatch(/one\n.*Read-only file system/s);
  expect(sandbox.log("p-three").at(-1).metadata.segue.plan).toBeUndefined();
});
