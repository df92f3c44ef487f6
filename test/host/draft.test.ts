import { expect, test } from "vitest";
import { DraftSync } from "../../src/protocol/draft.ts";
import { attach } from "../support/view.ts";
import { createWorld } from "../support/world.ts";

async function openComposer(sandbox) {
  const link = await attach(sandbox, "c");
  const composer = { link, text: "" };
  const sync = new DraftSync(link, {
    read: () => composer.text,
    write(text) {
      composer.text = text;
    },
  });
  composer.sync = sync;
  composer.type = (text) => {
    composer.text = text;
    sync.typed();
    return sync.flush();
  };
  return composer;
}

test("a draft shows in other views and outlasts the host, but never replaces what is typed there", async () => {
  const { sandbox } = await createWorld();
  const [a, b] = [await openComposer(sandbox), await openComposer(sandbox)];
  await a.type("from a");
  await expect.poll(() => b.text).toBe("from a");
  await b.type("from b");
  await expect.poll(() => a.link.state.draft.text).toBe("from b");
  expect(a.text).toBe("from a");

  await sandbox.run("segue", ["stop", "c"]);
  for (const { link } of [a, b]) link.close();
  expect((await openComposer(sandbox)).text).toBe("from b");
});

test("a draft that is sent from another view leaves the view that typed it", async () => {
  const { sandbox } = await createWorld();
  const [a, b] = [await openComposer(sandbox), await openComposer(sandbox)];
  await a.type("send me");
  await expect.poll(() => b.text).toBe("send me");
  // A view empties its composer before it sends.
  await Promise.all([b.type(""), b.link.submit("send me", { draft: b.sync.idOf("send me") })]);
  await expect.poll(() => a.text).toBe("");
});

test("a half-typed command is not shared", async () => {
  const { sandbox } = await createWorld();
  const a = await openComposer(sandbox);
  await a.type("/restart we");
  expect((await openComposer(sandbox)).text).toBe("");
});
