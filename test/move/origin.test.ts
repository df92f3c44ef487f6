import { expect, test } from "vitest";
import { originOf } from "../../src/move/origin.ts";
import { logFile } from "../store/support.ts";
import { createSandbox } from "../support/sandbox.ts";

test("a conversation is known again after gptme has written its log anew, and is told from others", async () => {
  const sandbox = await createSandbox();
  const origin = (line) => sandbox.write(logFile(sandbox), `${line}\n`) && originOf(sandbox.folder("c"));
  const ours = '{"role":"system","content":"caf\\u00e9","timestamp":"2026-12-25T16:21:17.000000","hide":true}';
  const gptmes = '{"role": "system", "content": "café", "timestamp": "2026-12-25T16:21:17", "hide": true}';
  expect(origin(gptmes)).toBe(origin(ours));
  const all = [ours, ours.replace(".000", ".001"), ours.replace("caf", "th"), "torn", "also torn"];
  expect(new Set(all.map(origin)).size).toBe(all.length);
});
