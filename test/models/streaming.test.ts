import fc from "fast-check";
import { expect, test } from "vitest";
import { splitStreaming } from "../../src/protocol/calls/split.ts";
import { StreamingSplitter } from "../../src/protocol/calls/streaming.ts";

const PARTS = ["\n", "\n", "\n\n", "a\nb\nc", "word", " ", "```", "`", "shell", "```shell\n", "\n```\n", "~~~", "> "];
const TAGS = ["<think>", "</think>", "<", "think>", "<tool-use>", "<shell>", "</shell>", "</tool-use>"];

test("a reply that is split as it grows has the parts that it has when split at once", () => {
  const pieces = fc.array(fc.constantFrom(...PARTS, ...PARTS, ...TAGS), { maxLength: 30, size: "max" });
  fc.assert(
    fc.property(pieces, fc.constantFrom("markdown", "xml", "tool"), (all, toolFormat) => {
      const [splitter, reading] = [new StreamingSplitter(0), { toolFormat, tools: ["shell"] }];
      const texts = all.map((_, at) => all.slice(0, at + 1).join(""));
      const grown = texts.map((text) => splitter.split(text, reading));
      expect(grown).toEqual(texts.map((text) => splitStreaming(text, reading)));
    }),
    { numRuns: 500, seed: 1 },
  );
});

test("a long native call is read a few dozen times, and what follows it shows at once", () => {
  const [splitter, reading] = [new StreamingSplitter(), { toolFormat: "tool", tools: ["save"] }];
  let text = `Saving.\n@save(1): {"path":"a","content":"${"x".repeat(10_000)}`;
  const readings = new Set();
  while (text.length < 100_000) {
    text += "y".repeat(100);
    readings.add(splitter.split(text, reading));
  }
  expect(readings.size).toBeLessThan(50);
  text += '"}\n@save(2): {"path":"b';
  expect(splitter.split(text, reading)).toEqual(splitStreaming(text, reading));
  expect(splitter.split("Another try", reading)).toEqual([{ kind: "text", text: "Another try" }]);
});
