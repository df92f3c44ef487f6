import { expect, test } from "vitest";
import { todosIn } from "../../src/protocol/todos/log.ts";
import { createToolbox } from "../support/toolbox.ts";
import { brief } from "./support.ts";

async function createList() {
  const list = { todos: [] };
  const { call, tool } = await createToolbox({ todos: () => list.todos });
  const give = async (input) => {
    const result = await call("todo", input);
    list.todos = result.todos ?? list.todos;
    return result;
  };
  return {
    list,
    native: (command) => give({ command }),
    text: (argument, body = "") => give(tool("todo").fromText(argument, body)),
  };
}

test("the text form has gptme's operations and answers", async () => {
  const { text } = await createList();
  expect((await text("read")).content).toBe("📝 Todo list is empty");
  const body = 'add "One"\r\n\nADD two words\nadd three\nadd four\nupdate 1 completed\nupdate 2 in_progress\n';
  expect((await text("write", body)).summary).toBe("1/4 done · two words");
  expect((await text("write", 'update 3 "Third"\nupdate 3 paused\nremove 4\nadd again')).content).toBe(
    "Updated todo 3 text to: Third\nUpdated todo 3 state to: paused\nRemoved todo 4: four\nAdded todo 4: again",
  );
  expect((await text("")).content).toBe(
    "Todo List:\n1. ✅ One\n2. 🔄 two words\n3. ⏸️ Third\n4. 🔲 again\n\n" +
      "Summary: 4 total (completed: 1, in_progress: 1, paused: 1, pending: 1)",
  );
  expect((await text("write", "clear completed\nadd five\nclear\nadd new")).content).toBe(
    "Cleared 1 completed todos\nAdded todo 5: five\nCleared 4 todos\nAdded todo 1: new",
  );
});

test.each([
  ['write add "a  b"', "a  b"],
  [`add "it's \\"$HOME\\" in C:\\new \`x\` # 🙂"`, 'it\'s "$HOME" in C:\\new `x` # 🙂'],
  ["add 'a \\ b' c\\ d", "a \\ b c d"],
  ["write\nadd read the file", "read the file"],
])("the native command %j adds %j", async (command, text) => {
  expect((await (await createList()).native(command)).todos).toEqual([{ id: 1, text, state: "pending" }]);
});

test("a wrong line is named and changes nothing, the others take effect, and an open quote ends the call", async () => {
  const { native, list } = await createList();
  const { status, content } = await native(
    "add a\nupdate 9 completed\nupdate 1\nfinish 1\nclear done\nadd b\nadd it's\nadd c",
  );
  expect([status, brief(list.todos)]).toEqual(["failed", ["1 pending a", "2 pending b"]]);
  expect(content.split("\n").map((line) => line.split(".")[0])).toEqual([
    "Added todo 1: a",
    "Error: Todo 9 not found",
    "Error: That line is no whole operation",
    "Error: That line is no whole operation",
    "Error: Nothing was cleared",
    "Added todo 2: b",
    "Error: A quote is not closed, so this line and the rest were skipped",
  ]);
  expect((await native("write")).content).toContain("nothing to write");
});

test("each limit holds at its stated size", async () => {
  const { native, list } = await createList();
  expect((await native(`add ${"x".repeat(500)}`)).status).toBe("ok");
  expect((await native(`update 1 ${"x".repeat(501)}`)).content).toContain("may be 500 characters");
  expect((await native("add x\n".repeat(300))).content).toMatch(/Added todo 100: x\nError: The list may hold 100/);
  await expect(native("clear\n".repeat(301))).rejects.toThrow("300 lines");
  await expect(native("x".repeat(100_001))).rejects.toThrow("100000 characters");
  expect(list.todos).toHaveLength(100);
});

const answered = (content) => [
  { role: "assistant", content },
  { role: "system", content: "Added" },
];
const block = (body) => `\`\`\`todo write\n${body}\n\`\`\``;

test("gptme's writes are made again in each of its formats, and only those that it ran", () => {
  const long = "x".repeat(600);
  const log = [
    { role: "system", content: block("add example") },
    { role: "user", content: block("add typed") },
    ...answered(`First.\n${block(`add "markdown"\nadd ${long}`)}\n\n${block("update 1 completed")}`),
    ...answered('<tool-use>\n<todo args="write">\nadd "xml"\n</todo>\n</tool-use>'),
    ...answered('@todo(call_1): {"command": "write add native"}\n@todo(call_2): {}'),
    ...answered(`\`\`\`\`save notes.md\n${block("add quoted")}\n\`\`\`\``),
    ...answered("```todo\nadd read\n```"),
    ...answered(`${block("add cut")} [INTERRUPTED]`),
    { role: "assistant", content: block("add unanswered") },
  ];
  expect(brief(todosIn(log))).toEqual([
    "1 completed markdown",
    `2 pending ${long}`,
    "3 pending xml",
    "4 pending native",
  ]);
});

test("gptme's writes go on from Segue's list, and a damaged entry of that is left out", () => {
  const todos = [null, { id: 2, text: "kept", state: "paused" }, { id: 3, text: 3, state: "pending" }, { id: 4 }];
  const log = [
    { role: "assistant", content: block("add once") },
    { role: "system", content: "", metadata: { segue: { result: { status: "ok", todos } } } },
    ...answered(block("add later")),
  ];
  expect(brief(todosIn(log))).toEqual(["2 paused kept", "3 pending later"]);
});
