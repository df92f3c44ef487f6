import { expect, test } from "vitest";
import { delegates, offered, onlyLive } from "../subagents/support.ts";
import { firstOf } from "../support/variants.ts";
import { attach, converse } from "../support/view.ts";
import { createWorld, promptsIn } from "../support/world.ts";
import { gptmeIn } from "./support.ts";

// The oldest gptme sends the result of a tool that it lacks without the call, which providers refuse.
test.each(firstOf(["default", "shell,subagent"]))(
  "gptme goes on with a subagent and its parent, whose tools are %s, and the tie lasts",
  async (tools) => {
    const { model, sandbox } = await createWorld();
    const gptme = await gptmeIn(sandbox);
    model.reply(delegates("one"), "Found it.", "Done.");
    expect((await sandbox.run("segue", ["-n", "--name", "p", "-t", tools, "go"])).code).toBe(0);
    await onlyLive(sandbox);

    for (const id of ["p-one", "p"]) {
      await gptme.say(id, "by gptme");
      expect(JSON.stringify(model.requests.at(-1).body)).toContain(id === "p" ? "Done." : "Found it.");
    }

    model.reply(delegates({ task: "More.", name: "one" }), "Again.", "Done.");
    expect(await converse(await attach(sandbox, "p"), "on")).toEqual({ kind: "done" });
    expect(offered(model.requests.at(-1))).toContain("subagent");
    expect([promptsIn(sandbox.log("p-one")), model.rejections]).toEqual([["one", "by gptme", "More."], []]);
  },
);
