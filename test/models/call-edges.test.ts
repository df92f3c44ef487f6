import fc from "fast-check";
import { expect, test } from "vitest";
import { finishedReply } from "../../src/models/reply/finish.ts";
import { ReplySoFar } from "../../src/models/reply/so-far.ts";
import { writtenCalls } from "../../src/models/reply/written-calls.ts";
import { callsOf, splitMessage, splitStreaming, syntaxOf, writeCall } from "../../src/protocol/calls/split.ts";
import { TOOL_FORMATS } from "../../src/protocol/message.ts";

const tools = ["shell", "save"];
/** `F` stands for a fence, and `|` for a line break. */
const reply = (short) => short.replaceAll("F", "```").replaceAll("|", "\n");

function streamed(text, size = text.length) {
  const soFar = new ReplySoFar({ format: "markdown", tools: tools.map((name) => ({ name })) }, {});
  for (let at = 0; at < text.length; at += size) soFar.addText(text.slice(at, at + size));
  soFar.ending = "done";
  soFar.close();
  const { calls, problem, message } = finishedReply(soFar, { id: "local/x" });
  return { calls, problem, logged: callsOf(message, { toolFormat: "markdown", tools }), content: message.content };
}

test.each([
  "Fsave f|A|F|x|Fpython|y|F|F",
  "Fsave f|A|F|x|Fpython|y|F||B|F|",
  "Fsave f|A|F|x|Fpython|y|F|F|B|F",
  "Fsave f|A|F|Fpython|y|F|F",
  "Fsave f|A|F|x|Fshell|y|F||more|F",
  "Fshell|cat >f <<E|F|x|Fpython|y|F|E|F",
])("%s could end at either of two fences, so nothing of it runs", (short) => {
  for (const size of [1, 100]) {
    expect(streamed(reply(short), size)).toMatchObject({ calls: [], problem: expect.stringContaining("which fence") });
  }
});

test.each([
  ["Fsave f|A|F|Use it so:|Fpython|y|F|", ["A"]],
  ["Fsave f|A|F|Fsave g|B|F|x|F|C|F", ["A", reply("B|F|x|F|C")]],
  ["F``save f|A|F|x|Fpython|y|F|F``", [reply("A|F|x|Fpython|y|F")]],
  ["Fshell|ls|F<think>|Now wait.|</think>", ["ls"]],
  ["Fshell|ls|F<thinking>|Fshell|rm x|F|", ["ls"]],
  ["Fpython|1|F<think>|Fshell|rm x|F||</think>Fshell|ls|F", ["ls"]],
  ["Fthinking>|Hm.|</thinking>|Fshell|ls|F", ["ls"]],
  ["Fthinking>|Fshell|rm x|F||F|no|F||</thinking>||Fshell|ls|F", ["ls"]],
  ["Fthinking>|Hm.|</thinking>|F||Fshell|ls|F", ["ls"]],
  ["Fthinking>|Hm.|F||Fshell|ls|F", ["ls"]],
])("%s runs %j", (short, bodies) => {
  for (const size of [1, 100]) {
    const { calls, logged, problem } = streamed(reply(short), size);
    expect([calls.map(({ body }) => body), logged, problem]).toEqual([bodies, calls, undefined]);
  }
});

test("reasoning that opens with a fence shows as reasoning", () => {
  const message = { role: "assistant", content: reply("Fthinking>|Hm.|</thinking>|Yes.") };
  expect(splitMessage(message, { toolFormat: "markdown", tools })).toEqual([
    { kind: "reasoning", text: "Hm." },
    { kind: "text", text: "Yes." },
  ]);
});

test("no run of fences and reasoning depends on chunking, or reads otherwise from the log", () => {
  const line = fc.constantFrom(
    ..."F,F,F,,x,Fshell,Fsave f,Fpy,FFshell,F<think>,Fthinking>,</thinking>,</think>".split(",").map(reply),
  );
  const property = fc.property(fc.array(line, { minLength: 2, maxLength: 14, size: "max" }), (lines) => {
    const whole = streamed(lines.join("\n"));
    expect(streamed(lines.join("\n"), 1)).toEqual(whole);
    expect(whole.logged).toEqual(whole.calls);
  });
  fc.assert(property, { numRuns: 5000 });
});

function readEveryWay(text, formats = TOOL_FORMATS) {
  for (const toolFormat of formats) {
    const reading = { toolFormat, tools };
    const { calls } = writtenCalls(text, syntaxOf(reading));
    const shown = splitStreaming(text, reading).filter(({ kind }) => kind === "call");
    for (const call of [...calls.slice(0, 3), ...shown.slice(0, 3).map((segment) => segment.call)]) {
      expect(writeCall(call, toolFormat)).toContain(call.tool);
    }
  }
}

const MARKS = [
  ..."F,`,Fshell|,Fsave a|,Fpy|,|F|,|F|x|,Fthinking>,~~~|,> ,|,\r|, ,a,<,&,&#1,<think>,</think>,</thinking>".split(","),
  ...["<tool-use>", "</tool-use>", "<a>", "</a>", "<a/>", "<a", ' b="c"', '<invoke name="s">', '<parameter name="a">'],
  ...["@", "@a(b): ", "{", "}", "[", '"', '"a":"', "\\", "\\n", "<!-- think-sig: "],
].map(reply);
const OPENINGS = ["", "Fsave a|", "<tool-use>", "<tool-use><a>", '@a(b): {"a":"', "<think>"].map(reply);

// Work by the square of these sizes would outlast the test's time limit.
test("any marks, repeated to 300 KB, are read", () => {
  const marks = (minLength) =>
    fc.array(fc.constantFrom(...MARKS), { minLength, maxLength: 3 }).map((all) => all.join(""));
  const property = fc.property(fc.constantFrom(...OPENINGS), marks(1), marks(0), (opening, unit, ending) =>
    readEveryWay(opening + unit.repeat(300_000 / unit.length) + ending),
  );
  fc.assert(property, { numRuns: 60, endOnFailure: true });
});

test.each([
  ["a long tag", "xml", `<tool-use><${"a".repeat(100_000)}>`],
  ["many attributes", "xml", `<tool-use><a${' b="c"'.repeat(1_000_000)}>`],
  ["many calls in one wrapper", "xml", `<tool-use>${"<a/>".repeat(150_000)}</tool-use>`],
  ["an open string of escapes", "tool", `@a(b): {"a":"${"\\n".repeat(4_000_000)}`],
  ["deep input", "tool", `@a(b): {"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}`],
  ["many doubtful closing fences", "markdown", reply("Fshell|a|F|x|").repeat(40_000)],
  ["much fenced reasoning with no closing tag", "markdown", reply("Fthinking>|F|").repeat(100_000)],
])("a reply with %s is read", (_what, format, text) => readEveryWay(text, [format]));
