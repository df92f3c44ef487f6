import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Reading } from "../../src/agent/config.ts";
import { openConversation } from "../../src/agent/open.ts";
import { createSandbox } from "../support/sandbox.ts";
import { spyOnFs } from "../support/spy-on-fs.ts";
import { siteOf } from "../support/view.ts";

test("a start reads the user's and the project's config once, and a reload reads them again", async () => {
  const sandbox = await createSandbox();
  const site = siteOf(sandbox);
  const files = [join(sandbox.places.config, "config.toml"), "gptme.toml"].map((file) => sandbox.write(file, ""));
  const { mock } = spyOnFs("openSync");
  const readings = () => files.map((file) => mock.calls.filter(([path]) => path === file).length);
  const settings = { model: "tour", stream: false };
  const conversation = await openConversation(site, { conversation: "c", source: "script", cwd: site.cwd, settings });
  onTestFinished(() => conversation.stop().then(() => conversation.journal.store.close()));
  // As the view does when it attaches.
  conversation.change(settings);
  expect(readings()).toEqual([1, 1]);
  conversation.config.reload();
  expect(readings()).toEqual([2, 2]);
});

test("a reading takes up a change to the conversation's own config", async () => {
  const sandbox = await createSandbox();
  const reading = new Reading(sandbox.places);
  const save = (name) => sandbox.write(join(sandbox.folder("c"), "config.toml"), `[chat]\nname = "${name}"\n`);
  const names = [undefined, "One", "Another"].map((name) => {
    if (name) save(name);
    return reading.chat(sandbox.folder("c")).name;
  });
  expect(names).toEqual([undefined, "One", "Another"]);
});
