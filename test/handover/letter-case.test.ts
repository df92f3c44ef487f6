import { join } from "node:path";
import { expect, test } from "vitest";
import { attach, command } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

test("letter case does not matter in variables and config values, but for a model's own name", async () => {
  const { sandbox } = await createWorld({ MODEL: "Local/Mock", TOOL_FORMAT: "XML", TOOL_ALLOWLIST: "Shell,READ" });
  sandbox.write(join(sandbox.places.config, "config.toml"), '[plugin.segue]\neffort = "High"\n');
  sandbox.write(join(sandbox.folder("saved"), "conversation.jsonl"), "");
  const saved = '[chat]\ntool_format = "Markdown"\n[env]\nREASONING_EFFORT = "LOW"\n';
  sandbox.write(join(sandbox.folder("saved"), "config.toml"), saved);

  expect((await attach(sandbox, "new")).state.settings).toMatchObject({
    model: "local/Mock",
    toolFormat: "xml",
    tools: ["shell", "read"],
    effort: "high",
  });
  expect((await attach(sandbox, "saved")).state.settings).toMatchObject({ toolFormat: "markdown", effort: "low" });
});

test("letter case does not matter in a command's values", async () => {
  const { sandbox } = await createWorld();
  const view = await attach(sandbox, "c");
  for (const line of ["/effort Medium", "/approvals AUTO", "/tools Read-Only", "/model Tour"])
    await command(view, line);
  expect(view.state).toMatchObject({
    settings: { effort: "medium", tools: ["read"], model: "tour" },
    permissions: { mode: "auto" },
  });
  expect(await command(view, "/export MD")).toMatch(/c\.md$/);
  expect(await command(view, "/queue DROP")).toBe("The queue is empty.");
});
