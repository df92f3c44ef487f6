import fc from "fast-check";
import { expect, test } from "vitest";
import { DraftSync } from "../../src/protocol/draft.ts";
import { mergeDrafts } from "../../src/protocol/draft-merge.ts";
import { attachOverWire } from "../support/wire.ts";
import { createWorld } from "../support/world.ts";

async function openComposer(sandbox) {
  const link = await attachOverWire(sandbox, "c");
  const composer = { link, text: "" };
  const sync = new DraftSync(link, {
    read: () => composer.text,
    write(text) {
      composer.text = text;
    },
  });
  composer.type = (text) => {
    composer.text = text;
    sync.typed();
    return sync.flush();
  };
  composer.send = () => {
    const { text } = composer;
    void composer.type("");
    return link.submit(text, { draft: sync.idOf(text) });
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
  await b.send();
  await expect.poll(() => a.text).toBe("");
});

test("a half-typed command is not shared", async () => {
  const { sandbox } = await createWorld();
  const a = await openComposer(sandbox);
  await a.type("/restart we");
  expect((await openComposer(sandbox)).text).toBe("");
});

test.each([
  ["the terminal adds to it", (terminal) => terminal.type("fix the test and lint"), () => {}, "fix the test and lint"],
  [
    "both add to it",
    (terminal) => terminal.type("fix the test and lint"),
    (tab) => tab.type("please fix the test"),
    "please fix the test and lint",
  ],
  ["the terminal sends it", (terminal) => terminal.send(), () => {}, ""],
  [
    "the terminal sends it, and the tab types on",
    (terminal) => terminal.send(),
    (tab) => tab.type("fix the test then push"),
    "then push",
  ],
  [
    "the tab sends it, and the terminal types on",
    (terminal) => terminal.type("fix the test then push"),
    (tab) => tab.send(),
    "then push",
  ],
])(
  "a tab that typed a draft and was cut off ends with the right one when %s",
  async (_, inTerminal, inTab, expected) => {
    const { sandbox } = await createWorld();
    const [tab, terminal] = [await openComposer(sandbox), await openComposer(sandbox)];
    await tab.type("fix the test");
    await expect.poll(() => terminal.text).toBe("fix the test");
    tab.link.wire.down = true;
    tab.link.reconnect();
    await expect.poll(() => tab.link.status.kind).toBe("reconnecting");
    const away = inTab(tab);
    await inTerminal(terminal);
    tab.link.wire.down = false;
    await away;
    await expect
      .poll(() => [tab.link.status.kind, tab.text, terminal.text, terminal.link.state.draft.text])
      .toEqual(["live", expected, expected, expected]);
  },
);

test("keys that a killed host had not saved reach the next one", async () => {
  const { sandbox } = await createWorld();
  const a = await openComposer(sandbox);
  const { epoch } = a.link.state;
  await a.type("only just typed");
  process.kill(sandbox.hostPid("c"), "SIGKILL");
  await expect.poll(() => a.link.state.epoch !== epoch && a.link.state.draft.text).toBe("only just typed");
});

test("a merge keeps what each side added, wherever they added it", () => {
  const text = fc.array(fc.constantFrom("a", "b", " ", "😀", "😁"), { minLength: 1 });
  fc.assert(
    fc.property(text, fc.nat(), fc.nat(), (characters, first, second) => {
      const withAdded = (added, at) => ({
        id: "d",
        text: characters.toSpliced(at % (characters.length + 1), 0, added).join(""),
      });
      const { text: merged } = mergeDrafts(
        withAdded("", 0),
        withAdded("<mine>", first),
        withAdded("[theirs]", second),
        false,
      );
      expect(merged).toContain("<mine>");
      expect(merged.replace(/<mine>|\[theirs\]| /g, "")).toBe(characters.join("").replaceAll(" ", ""));
      expect(merged).toContain("[theirs]");
    }),
  );
});
