import fc from "fast-check";
import { expect, test } from "vitest";
import { reduce } from "../../src/protocol/reducer.ts";
import { pageOf, restingState } from "../../src/protocol/state.ts";
import { difference } from "../../src/tools/files/diff.ts";
import { Approvals } from "../../src/views/acp/approvals.ts";
import { Asker } from "../../src/views/acp/asker.ts";
import { Calls } from "../../src/views/acp/calls.ts";
import { diffContent } from "../../src/views/acp/diff.ts";
import { inputOf } from "../../src/views/acp/input.ts";
import { Narrator } from "../../src/views/acp/narrator.ts";
import { asMarkdown, Thread } from "../../src/views/acp/thread.ts";
import { shownOf, text } from "./editor.ts";

const message = (id, role, content, more) => ({ role, content, metadata: { segue: { id, ...more } } });

function narrated(toolFormat = "tool", request = undefined) {
  const updates = [];
  const notify = async (_method, { update }) => void updates.push(update);
  const thread = new Thread({ client: { notify, request }, abilities: {} }, "a");
  const calls = new Calls(thread);
  const narrator = new Narrator(thread, calls);
  let state = restingState("a", "e", pageOf([], "r"), { toolFormat, tools: ["shell"], workspace: "/w" });
  const fold = (...events) => {
    state = events.reduce(reduce, state);
    narrator.tell(state);
  };
  fold();
  const append = (added) => fold({ type: "history/appended", message: added, id: added.metadata.segue.id });
  const replace = (log) => fold({ type: "history/replaced", history: pageOf(log, `${Math.random()}`) });
  return { updates, thread, calls, fold, append, replace, state: () => state, shown: () => shownOf(updates) };
}

const grew = (words) => ({ type: "reply/grew", part: "text", text: words });
const PROSE = "See `a` < b, @me.\n\n```js\nlet x;\n```\n@you\nThen:";

test.each([
  ["tool", '\n@shell(c1): {"command":"ls"}', "c1"],
  ["markdown", "\n\n```shell\nls\n```", "shell"],
  ["xml", "\n\n<tool-use>\n<shell>\nls\n</shell>\n</tool-use>", "shell"],
])("however a reply in the %s format is cut up, its words come once and its call is no text", (format, call, ran) => {
  const whole = PROSE + call;
  fc.assert(
    fc.property(fc.uniqueArray(fc.nat(whole.length), { maxLength: whole.length, size: "max" }), (cuts) => {
      const { fold, append, shown } = narrated(format);
      fold({ type: "reply/started" });
      for (const [at, cut] of cuts.sort((a, b) => a - b).entries()) fold(grew(whole.slice(cuts[at - 1] ?? 0, cut)));
      append(message("m", "assistant", whole, { format, calls: [ran] }));
      expect(shown()).toEqual([`agent: ${PROSE}`, "call: ls"]);
    }),
    { numRuns: 40 },
  );
});

test("a reply that is asked for again, or recovered from an older save, repeats no word unannounced", () => {
  const { fold, append, shown } = narrated();
  fold({ type: "reply/started" }, grew("First try"));
  fold({ type: "reply/started" });
  fold(grew("Second try goes on"));
  append(message("m", "assistant", "Second try [INTERRUPTED]", { calls: [], cut: "crashed" }));
  expect(shown()).toEqual([
    "agent: First try",
    "agent: > The reply broke off here, and was dropped.",
    "agent: Second try goes on",
    "agent: > The host ended in the middle of this reply.",
  ]);
});

test("reasoning that only a closing tag reveals is not sent twice", () => {
  const { fold, append, shown } = narrated();
  fold({ type: "reply/started" }, grew("Hmm, let me"));
  fold(grew(" think.</think>\nHere it is."));
  append(message("m", "assistant", "Hmm, let me think.</think>\nHere it is.", { calls: [] }));
  expect(shown()).toEqual(["agent: Hmm, let me think.\n\nHere it is."]);
});

test("an edit, a deletion and a restored log are each told, and the other messages do not come again", () => {
  const { append, replace, shown } = narrated();
  const log = [message("a", "user", "one"), message("b", "assistant", "two"), message("c", "user", "three")];
  for (const each of log) append(each);
  replace([log[0], log[2]]);
  replace(log);
  replace([{ ...log[0], content: "uno" }, log[1], log[2]]);
  expect(shown().slice(3)).toEqual([
    expect.stringContaining('Taken back: 1 message above, starting at "two"'),
    "agent: > Put back: 1 message above.",
    expect.stringContaining("was edited"),
    "user: uno",
  ]);
});

test("an approval that no call in the thread stands behind gets one of its own, which ends with it", async () => {
  const asked = [];
  const { thread, calls, updates, state } = narrated("tool", async (_method, params) => {
    asked.push(params);
    return { outcome: { outcome: "selected", optionId: "no" } };
  });
  const answers = [];
  const link = { state: state(), request: async (_method, params) => answers.push(params) };
  const call = { form: "native", tool: "novel", id: "c", input: {} };
  const preview = { kind: "command", text: "rm\u200b x" };
  new Approvals(link, thread, calls, new Asker(thread, calls)).show([
    { id: "far", call, summary: "rm x", question: "Helper asks:", preview, editable: "", grant: null },
  ]);
  await expect.poll(() => answers).toEqual([{ id: "far", answer: { kind: "no" } }]);
  const content = [{ content: text("```\nrm\\u200b x\n```") }];
  expect(asked[0].toolCall).toMatchObject({ title: "Helper asks: novel rm x", kind: "execute", content });
  expect(updates.map(({ status }) => status)).toEqual(["pending", "failed"]);
});

test("a diff gives each changed stretch, and knows a new file and a missing last newline", () => {
  const texts = (before, after) =>
    diffContent(difference({ path: "f", before, after, limits: [1000] }).diffs[0], "/w/f").content.map(
      ({ oldText, newText }) => [oldText, newText],
    );
  expect(texts(null, "a\n")).toEqual([[null, "a\n"]]);
  expect(texts("a\nb", "a\nb\n")).toEqual([["a\nb", "a\nb\n"]]);
  const middle = "1\n2\n3\n4\n5\n6\n7\n8\n";
  expect(texts(`a\n${middle}z\n`, `A\n${middle}Z\n`)).toEqual([
    ["a\n1\n2\n3\n", "A\n1\n2\n3\n"],
    ["6\n7\n8\nz\n", "6\n7\n8\nZ\n"],
  ]);
});

test("embedded text is never run as a command, and a file's name never begins one", () => {
  const embedded = (uri) => ({ type: "resource", resource: { uri, text: "rm -r x" } });
  const typed = (...blocks) => inputOf(blocks, "/w").text;
  expect(typed(text("!wc"), embedded("file:///w/a%20b.sh"))).toBe("!wc '/w/a b.sh'");
  expect(typed(text("/review "), embedded("file:///w/a.sh#L1:2"))).toBe("/review @a.sh (L1:2)");
  expect(() => typed(text("/shell cat"), embedded("zed:///selection"))).toThrow("A command cannot take");
  expect(typed(embedded("file:///w/!a.sh"), text(", why?"))).toBe("/w/!a.sh, why?\n\n````/w/!a.sh\nrm -r x\n````");
  expect(typed(embedded("file:///w/a.sh"))).toBe("a.sh\n\n````a.sh\nrm -r x\n````");
});

test("Segue's own words stay text in an editor's Markdown", () => {
  expect(asMarkdown("![x](y) <b> __init__.py snake_case\x1b\nhttp://h/#code=-_a")).toBe(
    "!\\[x](y) \\<b> \\_\\_init_\\_.py snake_case\\\\x1b  \nhttp://h/#code=-_a",
  );
});
