import { expect, test } from "vitest";
import { offeredTools, selectTools } from "../../src/tools/selection.ts";
import { createToolbox } from "../support/toolbox.ts";

const select = (values, current) => selectTools(values.split(" "), current.split(","), ["docs", "db"]).join(",");

test.each([
  ["shell,read", "save", "shell,read"],
  ["shell read,", "save", "shell,read"],
  ["+read,patch", "save,rag", "save,rag,read,patch"],
  ["-save,rag,ipython", "save,rag,read", "read"],
  ["+read -save", "save", "read"],
  ["none", "save,mcp", ""],
  ["read-only", "save,mcp", "read"],
  ["all -browser,mcp", "rag", "shell,save,append,patch,read,ipython,tmux,todo,subagent"],
  ["default,-shell,mcp", "read", "save,append,patch,read,browser,ipython,tmux,todo,subagent"],
  ["shell,complete", "save", "shell"],
  ["read,docs,db.query", "mcp", "read,docs.*,db.query"],
  ["-docs", "read,mcp", "read,db.*"],
  ["-mcp", "read,mcp,db.query", "read"],
])("-t %s turns %s into %j", (values, current, expected) => {
  expect(select(values, current)).toBe(expected);
});

test.each([
  ["shel", 'no tool "shel". Choose from: shell'],
  ["-shel", 'no tool "shel"'],
  ["+computer", "computer is a gptme tool that Segue lacks"],
  ["none,shell", "cannot be combined"],
  ["-db.query", "Take out all of db"],
  [",", "No tool is named"],
])("-t %s is refused", (values, cause) => {
  expect(() => select(values, "mcp")).toThrow(cause);
});

test("a saved list offers what Segue has and names what it lacks", async () => {
  const { toolbox } = await createToolbox();
  const { tools, lacking } = offeredTools(["computer", "save", "mcp", "complete", "shell", "down.*", "rag"], toolbox);
  expect([tools.map(({ name }) => name), lacking]).toEqual([
    ["shell", "save"],
    ["computer", "rag"],
  ]);
});
