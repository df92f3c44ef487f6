import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { startModelServer } from "../support/model-server.ts";
import { createSandbox } from "../support/sandbox.ts";
import { firstOf } from "../support/variants.ts";
import { MODELS } from "./support.ts";

const CHECK = "node test/math.test.mjs";

/** One call, written out here as a model would write it, not by the code that reads it. */
function calling(format, name, input, argument, body) {
  const text = {
    tool: "Next:",
    markdown: `Next:\n\n\`\`\`${name} ${argument}\n${body}\n\`\`\`\n`,
    xml: `Next:\n<tool-use>\n<${name} args="${argument}">\n${body}\n</${name}>\n</tool-use>`,
  }[format];
  return {
    reasoning: `Use ${name}.`,
    text: text.match(/[\s\S]{1,7}/g),
    calls: format === "tool" ? [{ name, input }] : [],
  };
}

/** Each step is worked out from the last result, so a result that does not arrive breaks the run. */
function script(format) {
  const runTests = calling(format, "shell", { command: CHECK }, "", CHECK);
  let path = "";
  return [
    runTests,
    ({ texts }) => {
      path = /wrong sum from ([\w/.]+)/.exec(texts.at(-1))[1];
      return calling(format, "read", { path }, path, "");
    },
    ({ texts }) => {
      const [line] = /export const add.*/.exec(texts.at(-1));
      const patch = `<<<<<<< ORIGINAL\n${line}\n=======\n${line.replace("-", "+")}\n>>>>>>> UPDATED`;
      return calling(format, "patch", { path, patch }, path, patch);
    },
    runTests,
    ({ texts }) => (texts.at(-1).includes("1 passed") ? "The test passes now." : "It still fails."),
  ];
}

describe.each(Object.entries(MODELS))("over %s", (wire, name) => {
  test.each(firstOf(["tool", "markdown", "xml"], wire === "chat" ? 3 : 1))(
    "with %s calls, a model finds and fixes a failing test",
    async (format) => {
      const model = await startModelServer(script(format));
      const sandbox = await createSandbox(model.env);
      const run = (command) =>
        spawnSync("sh", ["-c", command], { cwd: sandbox.workspace, env: sandbox.env, encoding: "utf8" });
      sandbox.write("src/math.mjs", "export const add = (a, b) => a - b;\n");
      sandbox.write(
        "test/math.test.mjs",
        `import assert from "node:assert";
import { add } from "../src/math.mjs";
assert.equal(add(2, 3), 5, "wrong sum from src/math.mjs");
console.log("1 passed");
`,
      );
      expect(run(CHECK).stderr).toContain("wrong sum");

      const { code, stdout, stderr } = await sandbox.run("segue", [
        "-n",
        "-m",
        name,
        "--tool-format",
        format,
        "Fix the test",
      ]);
      expect({ code, stdout, rejections: model.rejections }, stderr).toEqual({
        code: 0,
        stdout: expect.stringContaining("The test passes now."),
        rejections: [],
      });
      expect(run(`${CHECK} && cat src/math.mjs`).stdout).toBe("1 passed\nexport const add = (a, b) => a + b;\n");
      expect(model.requests.map((request) => request.wire)).toEqual(Array(5).fill(wire));
    },
  );
});
