import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSandbox } from "../support/sandbox.ts";
import { attach, converse, nextApproval } from "../support/view.ts";

test.each(["tool", "markdown", "xml"])(
  "in %s, the tour runs a real command behind an approval, and leaves nothing",
  async (toolFormat) => {
    const sandbox = await createSandbox();
    const TMPDIR = join(sandbox.root, "tmp");
    mkdirSync(TMPDIR);
    const view = await attach(sandbox, "c", {
      settings: { model: "tour", toolFormat, stream: false },
      env: { TMPDIR },
    });
    const ended = converse(view, "hello");
    await view.request("approval/answer", { id: (await nextApproval(view)).id, answer: { kind: "yes" } });
    expect(await ended).toEqual({ kind: "done" });

    const [opening, result, closing] = sandbox.log("c").slice(-3);
    expect(opening.content).toMatch(/^\*\*Scripted tour.*\/restart tui/s);
    expect(result.content).toContain(`This ran in ${sandbox.workspace}`);
    expect(closing.content).toMatch(/^\*\*Scripted tour.*command ran.*\/setup/s);
    expect([readdirSync(sandbox.workspace), readdirSync(TMPDIR).filter((name) => name.startsWith("tmp."))]).toEqual([
      [],
      [],
    ]);
  },
);

test("the tour streams, can be interrupted, and never writes a summary as if it were a model", async () => {
  const sandbox = await createSandbox();
  const view = await attach(sandbox, "c", { settings: { model: "tour" } });
  const ended = converse(view, "hello");
  await expect.poll(() => view.state.reply?.text).toContain("Scripted tour");
  await view.interrupt();
  expect(await ended).toEqual({ kind: "interrupted" });
  expect(await converse(view, "/compact")).toMatchObject({
    kind: "failed",
    message: expect.stringContaining("a script"),
  });
});
