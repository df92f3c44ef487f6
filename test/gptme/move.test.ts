import { expect, test } from "vitest";
import { needsSsh, twoMachines, workOn } from "../machines/support.ts";
import { promptsIn, shellCall } from "../support/world.ts";
import { gptmeIn, OLDEST } from "./support.ts";

needsSsh();

test("gptme goes on with a conversation that has moved, which comes back, and what it adds to a copy that was left is not lost", {
  // gptme starts three times.
  timeout: 300_000,
}, async () => {
  const { here, box } = await twoMachines();
  workOn(here, box);
  const segue = async (...prompts) => {
    const { code, stderr } = await here.run("segue", ["-n", "--name", "c", ...prompts]);
    // A far host stays for its idle time.
    await box.run("segue", ["stop", "--all"]);
    await expect.poll(() => [here.hostPid("c"), box.hostPid("c")]).toEqual([undefined, undefined]);
    return code === 0 ? "done" : stderr;
  };
  here.model.reply(shellCall("echo here > first.txt"), "Done here.");
  expect(await segue("begin", "-", `/move box:${box.workspace} --yes`)).toBe("done");

  const [gptme, oldest] = [await gptmeIn(box), await gptmeIn(box, OLDEST)];
  box.model.reply(shellCall("pwd > where.txt"), "Done there.");
  await gptme.say("c", "by gptme");
  expect(JSON.stringify(gptme.requests.at(-1).messages)).toMatch(/Done here.*is now /);
  expect(box.read("where.txt")).toBe(`${box.workspace}\n`);
  await oldest.say("c", "by the oldest");

  expect(await segue("/move here --yes", "-", "home", "-", "/rewind 4 --files --yes")).toBe("done");
  expect([here.read("where.txt"), here.has("first.txt")]).toEqual([`${box.workspace}\n`, false]);
  expect(promptsIn(here.log("c"))).toEqual(["begin", "by gptme", "by the oldest", "home"]);

  // gptme does not know that the copy is read-only.
  await gptme.say("c", "in the copy");
  expect(await segue("/move box --yes")).toContain("was written to after it left");
  expect([here.owns("c"), promptsIn(box.log("c")).at(-1)]).toEqual([true, "in the copy"]);
  expect([here.model.rejections, box.model.rejections]).toEqual([[], []]);
});
