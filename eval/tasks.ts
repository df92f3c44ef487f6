export interface Task {
  name: string;
  prompt: string;
  /** The workspace at the start. */
  files: Record<string, string>;
  /** A bash command that succeeds in the workspace once the task is done. It relies on no test that the model could edit. */
  check: string;
}

/** A command that runs these statements as a module, with `assert` and `read(path)` at hand. */
function asserting(statements: string): string {
  return `node --input-type=module <<'END'
import assert from "node:assert/strict";
import * as fs from "node:fs";
const read = (path) => fs.readFileSync(path, "utf8");
${statements}
END`;
}

const LOG = Array.from({ length: 400 }, (_, n) => `${n % 7 === 3 ? "ERROR" : "INFO"} request ${n}\n`).join("");

/** The easiest first. They need only Node and bash. */
export const TASKS: readonly Task[] = [
  {
    name: "create",
    prompt: "Create the file greeting.txt with this one line in it: Good morning",
    files: {},
    check: asserting(`assert.equal(read("greeting.txt").trim(), "Good morning");`),
  },
  {
    name: "move",
    prompt: "Rename the file draft.md to final.md.",
    files: { "draft.md": "# Plan\n\nShip on Friday.\n" },
    check: asserting(`
      assert.equal(read("final.md"), "# Plan\\n\\nShip on Friday.\\n");
      assert(!fs.existsSync("draft.md"), "draft.md is still there");`),
  },
  {
    name: "append",
    prompt: "Add the line cherries to the end of shopping.txt.",
    files: { "shopping.txt": "apples\nbread\n" },
    check: asserting(`assert.equal(read("shopping.txt").trimEnd(), "apples\\nbread\\ncherries");`),
  },
  {
    name: "setting",
    prompt: "In config.json, change the port to 8080.",
    files: { "config.json": '{\n  "host": "localhost",\n  "port": 3000,\n  "retries": 3\n}\n' },
    check: asserting(
      `assert.deepEqual(JSON.parse(read("config.json")), { host: "localhost", port: 8080, retries: 3 });`,
    ),
  },
  {
    name: "bug",
    prompt: "The function add in math.mjs subtracts. Make it add.",
    files: {
      "math.mjs":
        "export function add(a, b) {\n  return a - b;\n}\n\nexport function subtract(a, b) {\n  return a - b;\n}\n",
    },
    check: asserting(`
      const { add, subtract } = await import("./math.mjs");
      assert.deepEqual([add(2, 3), add(-1, 8), subtract(5, 3)], [5, 7, 2]);`),
  },
  {
    name: "function",
    prompt: "Write even.mjs, an ES module that exports a function isEven(n), which returns whether n is even.",
    files: {},
    check: asserting(`
      const { isEven } = await import("./even.mjs");
      assert.deepEqual([0, 1, 8, -3, -4].map((n) => isEven(n)), [true, false, true, false, true]);`),
  },
  {
    name: "count",
    prompt: "Count the lines with ERROR in the one file of the logs folder, and write only that number to count.txt.",
    files: { "logs/server.log": LOG },
    check: asserting(`assert.equal(read("count.txt").trim(), "57");`),
  },
  {
    name: "failing-test",
    prompt: "`npm test` fails. Find out why, and fix the code, not the test.",
    files: {
      "package.json": '{ "type": "module", "scripts": { "test": "node test.js" } }\n',
      "largest.js": "export const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);\n",
      "test.js":
        'import assert from "node:assert";\nimport { largest } from "./largest.js";\n\n' +
        "assert.equal(largest([1, 3, 2]), 3);\nassert.equal(largest([-5, -2]), -2);\n",
    },
    check: asserting(`
      const { largest } = await import("./largest.js");
      assert.deepEqual([largest([4, 9, 2]), largest([-7, -3, -8])], [9, -3]);`),
  },
  {
    name: "rename",
    prompt: "Rename the function fmt to formatPrice, wherever it is defined or used in the src folder.",
    files: {
      "src/price.mjs": 'export const fmt = (cents) => "$" + (cents / 100).toFixed(2);\n',
      "src/cart.mjs":
        'import { fmt } from "./price.mjs";\n\nexport const total = (prices) => fmt(prices.reduce((a, b) => a + b, 0));\n',
    },
    check: asserting(`
      assert.equal((await import("./src/price.mjs")).formatPrice(250), "$2.50");
      assert.equal((await import("./src/cart.mjs")).total([100, 5]), "$1.05");
      assert.doesNotMatch(read("src/price.mjs") + read("src/cart.mjs"), /\\bfmt\\b/);`),
  },
  {
    // The file's text is what a written call is delimited by: a fence, and a tag.
    name: "fences",
    prompt:
      "Write USAGE.md: the heading Usage, and under it a fenced sh block with the command `greet <name> && exit`.",
    files: {},
    check: asserting('assert.match(read("USAGE.md"), /^#+ Usage\\n[^]*^(`{3,}) ?sh\\ngreet <name> && exit\\n\\1$/m);'),
  },
];
