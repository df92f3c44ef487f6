import { expect, test } from "vitest";
import { loadProjectConfig } from "../../src/config/project.ts";
import { trustProject } from "../../src/config/trust.ts";
import { call, configOf } from "../hooks/support.ts";
import { lessonText, skillText } from "../skills/support.ts";
import { offered } from "../subagents/support.ts";
import { firstOf } from "../support/variants.ts";
import { attach, command, converse } from "../support/view.ts";
import { promptsIn, shellCall } from "../support/world.ts";
import { atOnce, needsTmux, tmuxCall } from "../tmux/support.ts";
import { brief, PLAN, todoCall } from "../todo/support.ts";
import { createRepository, worktreeOf } from "../worktrees/support.ts";
import { callsAndResults, gptmeIn, kept, VERSIONS } from "./support.ts";

needsTmux();

const HOOKS = [
  { on: "after_tool", tools: ["ipython"], command: "echo FROM_AFTER_TOOL >&2; exit 2" },
  { on: "turn_end", command: "[ -e ~/held ] || { touch ~/held; echo FROM_TURN_END >&2; exit 2; }" },
];

test.each(firstOf(VERSIONS))(
  "gptme %s goes on in a worktree after Python, a terminal, todos, a skill, hooks and a rewind, and Segue then rewinds and merges",
  async (version) => {
    const { model, sandbox, main } = await createRepository({
      "a.txt": "old\n",
      "gptme.toml": configOf(HOOKS),
      ".agents/skills/tidy/SKILL.md": skillText("tidy"),
      "lessons/care.md": lessonText("Care", "keywords: [parser]"),
    });
    trustProject(sandbox.places, loadProjectConfig(sandbox.places, sandbox.workspace));
    const gptme = await gptmeIn(sandbox, version);
    model.reply(PLAN, call("ipython", { code: "open('a.txt', 'w').write('new\\n')\n6 * 7" }));
    model.reply(tmuxCall(atOnce("new-session echo in-a-terminal")), "Held.", "Done.");
    model.reply(shellCall("touch regretted.txt"), "Regretted.");
    const prompts = ["/tidy the parser", "-", "/checkpoint create tidied", "-", "regret", "-", "/rewind 1 --yes"];
    const begun = await sandbox.run("segue", ["-n", "--worktree", "--name", "c", ...prompts]);
    expect(begun.code, begun.stderr).toBe(0);
    await expect.poll(() => sandbox.hostPid("c")).toBeUndefined();
    const [before, side] = [sandbox.log("c"), worktreeOf(sandbox, "c")];
    const results = before.flatMap(({ metadata }) => metadata?.segue?.result ?? []);
    expect(results.map(({ status }) => status)).toEqual(["ok", "ok", "ok"]);

    model.reply(shellCall("echo by-gptme > b.txt"), "Went on.");
    await gptme.say("c", "by gptme");
    const calls = [...before.flatMap(({ call_id }) => call_id ?? []), expect.any(String)];
    expect(callsAndResults(model.requests.at(-1))).toEqual({ calls, results: calls });
    const sent = JSON.stringify(gptme.requests.at(-1).messages);
    for (const text of ["BODY-tidy", "BODY-Care", "Fix the bug", "FROM_AFTER_TOOL", "FROM_TURN_END"])
      expect(sent).toContain(text);
    expect(sent).not.toContain("Regretted.");
    expect([side.read("b.txt"), main.has("b.txt")]).toEqual(["by-gptme\n", false]);
    expect(sandbox.log("c").slice(0, before.length).map(kept)).toEqual(before.map(kept));

    const view = await attach(sandbox, "c", { settings: { approvalMode: "auto" } });
    model.reply(todoCall("update 2 completed"), "Ticked.");
    expect(await converse(view, "again")).toEqual({ kind: "done" });
    expect(offered(model.requests.at(-1))).toEqual(offered(model.requests[0]));
    expect(brief(view.state.todos)).toEqual([
      "1 completed Read the parser",
      "2 completed Fix the bug",
      "3 pending Run the tests",
    ]);
    expect(await command(view, "/checkpoint list")).toContain("tidied");
    await view.submit("/rewind 3 --files --yes");
    expect([side.read("a.txt"), side.has("b.txt")]).toEqual(["old\n", true]);
    await view.submit("/rewind undo --yes");
    await view.submit("/merge --yes");
    expect(main.git("status", "--short")).toBe(" M a.txt\n?? b.txt\n");
    expect([promptsIn(sandbox.log("c")).slice(1), model.rejections]).toEqual([["by gptme", "again"], []]);
  },
);
