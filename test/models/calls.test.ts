import { readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { finishedReply } from "../../src/models/reply/finish.ts";
import { ReplySoFar } from "../../src/models/reply/so-far.ts";
import { callsOf, splitMessage, splitStreaming, writeCall } from "../../src/protocol/calls/split.ts";
import { fixtures } from "../support/sandbox.ts";

const tools = ["shell", "save", "append", "patch", "read"];
const reading = (toolFormat) => ({ toolFormat, tools });
const written = (tool, argument, body) => ({ form: "text", tool, argument, body });
const block = (...lines) => lines.join("\n").replaceAll("'''", "```");

/** The reply that a model's stream of these pieces comes to. */
function replyOf(pieces, format = "markdown", ending = "done") {
  const reply = new ReplySoFar({ format, tools: tools.map((name) => ({ name })) }, {});
  for (const piece of pieces) reply.addText(piece);
  reply.ending = ending;
  reply.close();
  const { message, ...rest } = finishedReply(reply, { id: "local/x" });
  return { ...rest, message: { ...message, metadata: { segue: message.metadata.segue } } };
}

const DIFFERENT_ON_PURPOSE = {
  "text right after close": [written("shell", "", "ls")],
  "two blocks, text between, no blanks": [written("shell", "", "a"), written("shell", "", "b")],
  "raw tags in body": [written("save", "a.html", "<b>x</b>")],
};
const recorded = JSON.parse(readFileSync(join(fixtures, "gptme/parser-cases.json"), "utf8"));

test.each(recorded)("gptme's recorded $format case '$name' gives the same calls", ({ format, name, input, final }) => {
  const expected = final.map(({ tool, args, content, kwargs, call_id }) =>
    kwargs
      ? { form: "native", tool, id: call_id, input: kwargs }
      : written(tool, args.join(" ").replace(`${tool} `, ""), content),
  );
  expect(callsOf({ role: "assistant", content: input }, reading(format))).toEqual(
    DIFFERENT_ON_PURPOSE[name] ?? expected,
  );
});

test("a README with inner fences is the same file wherever the stream is cut", () => {
  const readme = block("# Title", "", "'''sh", "npm i", "'''", "", "Then:", "", "'''", "npm test", "'''", "Done 🎉");
  const text = block("Here it is.", "", "'''save README.md", readme, "'''", "");
  for (let at = 0; at <= text.length; at++) {
    expect(replyOf([text.slice(0, at), text.slice(at)]).calls).toEqual([written("save", "README.md", readme)]);
  }
});

const fragment = fc.constantFrom(
  ...["```", "````", "```shell\n", "```save a\n", "```py\n", "\n```\n", "\n```\n\n", "~~~\n", "`", "> "],
  ...["<tool-use>", "</tool-use>", "<shell>", "</shell>", "<tool-use><shell>a</shell></tool-use>", "&lt;"],
  ...["<think>", "</think>", "\n", "\n", "\r\n", " ", "text", '@shell(c): {"a":1}'],
);
const replyText = fc.array(fragment, { maxLength: 24, size: "max" }).map((parts) => parts.join(""));

test.each(["markdown", "xml", "tool"])(
  "a %s reply never depends on chunking, and its log entry shows the calls that ran",
  (format) => {
    const property = fc.property(
      replyText,
      fc.integer({ min: 1, max: 9 }),
      fc.constantFrom("done", "limit"),
      (text, size, ending) => {
        const whole = replyOf([text], format, ending);
        expect(replyOf(text.match(new RegExp(`[^]{1,${size}}`, "g")) ?? [], format, ending)).toEqual(whole);
        expect(callsOf(whole.message, { toolFormat: "tool", tools: [] })).toEqual(whole.calls);
      },
    );
    fc.assert(property, { numRuns: 2000 });
  },
);

test.each(["markdown", "xml"])("any body that is written as a %s call is read back", (format) => {
  const property = fc.property(replyText, fc.constantFrom("", "a b.txt", 'q"&<.txt'), (text, argument) => {
    const call = written("shell", argument, format === "xml" ? text.trim() : text);
    expect(replyOf([writeCall(call, format)], format).calls).toEqual([call]);
  });
  fc.assert(property, { numRuns: 1000 });
});

test.each([
  ["markdown", "a longer fence", block("''''`md", "'''shell", "ls", "'''", "''''`").replaceAll("'`", "`")],
  ["markdown", "a fence of the same length", block("'''md", "'''shell", "ls", "'''", "'''")],
  ["markdown", "tildes", block("~~~", "'''shell", "ls", "'''", "~~~")],
  ["markdown", "a quotation", block("> '''shell", "> ls", "> '''")],
  ["markdown", "reasoning that a template opened", block("'''shell", "ls", "'''", "</think>", "No.")],
  ["xml", "a fence", block("'''xml", "<tool-use><shell>ls</shell></tool-use>", "'''")],
  ["xml", "a code span", "Write `<tool-use><shell>ls</shell></tool-use>` to list."],
  ["xml", "reasoning", "<think><tool-use><shell>ls</shell></tool-use></think>No."],
  ["tool", "prose", block('@shell(c1): {"command": "ls"}', "'''shell", "ls", "'''")],
])("in %s, a call inside %s does not run", (format, _where, text) => {
  expect(replyOf([text], format)).toMatchObject({ calls: [], problem: undefined });
});

test.each([
  ["markdown", block("'''shell", "ls"), /never closed/],
  ["markdown", block("'''shell", "ls", "'''", "Output:", "'''", "made up", "'''"), /which fence/],
  ["xml", "<tool-use><shell>ls</shell>", /not all closed/],
  ["xml", "<tool-use>\nls\n</tool-use>", /no tool's tag/],
])("in %s, %j does not run and the model is told why", (format, text, why) => {
  expect(replyOf([text], format)).toMatchObject({ calls: [], problem: expect.stringMatching(why) });
});

test("a reply ends with its first run of calls, so a result that the model made up is not kept or acted on", () => {
  const calls = block("'''shell", "a", "'''", "", "'''shell", "b", "'''");
  const reply = replyOf([block(calls, "", "It printed 42, so:", "", "'''shell", "rm x", "'''")]);
  expect([reply.message.content, reply.calls.map(({ body }) => body)]).toEqual([calls, ["a", "b"]]);
});

test("a file that the output limit cut at an inner fence is not saved", () => {
  const reply = replyOf([block("'''save a.md", "A", "'''", "npm")], "markdown", "limit");
  expect(reply).toMatchObject({ calls: [], truncated: true, problem: expect.stringContaining("output limit") });
});

test.each([
  ["markdown", "```shell\nls\n```", "\n\n```sa"],
  ["xml", "<tool-use><shell>ls</shell></tool-use>", "\n<tool-u"],
])("a whole %s call runs if the output limit cut only the prose after it", (format, call, begun) => {
  expect(replyOf([`${call}\n\nThis lists the`], format, "limit")).toMatchObject({
    message: { content: call },
    calls: [written("shell", "", "ls")],
    truncated: undefined,
  });
  for (const rest of ["", "\n", begun]) {
    expect(replyOf([call + rest], format, "limit")).toMatchObject({ calls: [], truncated: true });
  }
});

test.each([
  ['<tool-use><save args="a.html"><p>1 &lt; 2</p></save></tool-use>', "a.html", "<p>1 &lt; 2</p>"],
  ['<tool-use><save args="a"><![CDATA[x &amp; y]]></save></tool-use>', "a", "x &amp; y"],
  ['<tool-use><save args="a">use </save> here</save></tool-use>', "a", "use </save> here"],
  [
    '<function_calls><invoke name="save"><parameter name="path">a</parameter><parameter name="content">x</parameter></invoke></function_calls>',
    "a",
    "x",
  ],
])("the XML call %s keeps its body", (text, argument, body) => {
  expect(replyOf([text], "xml").calls).toEqual([written("save", argument, body)]);
});

test.each([
  ["markdown", "Now:\n```save a.txt\nhal", written("save", "a.txt", "hal")],
  ["xml", 'Now:\n<tool-use>\n<save args="a.txt">\nhal', written("save", "a.txt", "hal")],
  [
    "tool",
    'Now:\n@save(c): {"path":"a.txt","content":"hal\\',
    { form: "native", tool: "save", id: "c", input: { path: "a.txt", content: "hal" } },
  ],
])("while a %s call streams, it shows with its body so far", (format, text, call) => {
  expect(splitStreaming(text, reading(format))).toEqual([
    { kind: "text", text: "Now:" },
    { kind: "call", call },
  ]);
});

test("gptme's reasoning shows without its signature, and its interrupted replies run nothing", () => {
  const content = "<think>\nHm.\n<!-- think-sig: aB+/= -->\n</think>\n\n```shell\nls\n```\n\nAnd... ^C Interrupted";
  const message = { role: "assistant", content };
  expect(splitMessage(message, reading("markdown"))[0]).toEqual({ kind: "reasoning", text: "Hm." });
  expect(callsOf(message, reading("markdown"))).toEqual([]);
});

// Searching the whole text again for each of these pieces would outlast the test's time limit.
test.each([
  "`",
  "```\n",
  "```a\n",
  "<tool-use>",
  "x <tool-use> y ",
  "@a(b): {\n",
  "@",
  " ",
  "\n",
  "<think>",
  "</think>\n",
  "a `",
])("200 KB of %j is read", (unit) => {
  const text = unit.repeat(200_000 / unit.length);
  for (const format of ["markdown", "xml"]) {
    expect(callsOf({ role: "assistant", content: text }, reading(format))).toEqual([]);
    expect(replyOf(text.match(/[\s\S]{1,4}/g), format).calls).toEqual([]);
  }
});
