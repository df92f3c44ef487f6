import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BUILTIN_TOOLS } from "../../src/tools/builtin.ts";
import { readCall } from "../skills/support.ts";
import { needs } from "../support/needs.ts";
import { attach, converse } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

test("the tools stay the same through a turn, and a Python that has come meanwhile is offered in the next", async () => {
  const { model, sandbox } = await createWorld();
  sandbox.env.PATH = join(sandbox.root, "bin");
  mkdirSync(sandbox.env.PATH);
  symlinkSync("/bin/bash", join(sandbox.env.PATH, "bash"));
  const install = () => {
    chmodSync(sandbox.write("venv/bin/python", "#!/bin/sh\n"), 0o755);
    return readCall("venv/bin/python");
  };
  model.reply(install, "Done.", "Again.");
  const view = await attach(sandbox, "c");
  for (const prompt of ["one", "two"]) await converse(view, prompt);
  const offered = model.requests.map(({ body }) => JSON.stringify(body.tools).includes('"ipython"'));
  expect(offered).toEqual([false, false, true]);
});

test.each([
  ["markdown", /Only a tool call changes anything\..*```read\.$/],
  ["xml", /Only a tool call changes anything\..*<read>\.$/],
  ["tool", /^(?!.*Only a tool call)/s],
])(
  "in the format %s, the prompt ends with how to call an offered tool only if calls are text",
  async (format, ending) => {
    const { model, sandbox } = await createWorld({ TOOL_FORMAT: format, TOOL_ALLOWLIST: "read" });
    await converse(await attach(sandbox, "c"), "hello");
    expect(model.requests[0].body.messages[0].content).toMatch(ending);
  },
);

test.for(["tool", "markdown", "xml"])(
  "with every default tool, the first request is under 10 KB in the format %s",
  async (format) => {
    needs("tmux", ["python3", "-V"]);
    const { model, sandbox } = await createWorld({ TOOL_FORMAT: format });
    const view = await attach(sandbox, "c");
    await converse(view, "hello");
    const request = JSON.stringify(model.requests[0].body);
    const lacking = BUILTIN_TOOLS.filter(
      ({ description }) => !request.includes(JSON.stringify(description).slice(1, -1)),
    );
    expect([view.state.settings.toolFormat, lacking]).toEqual([format, []]);
    expect(Buffer.byteLength(request)).toBeLessThan(10_000);
  },
);
