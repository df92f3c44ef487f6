import { type Edit, type Editing, prepareEdit } from "./files/edit.ts";
import { lineEndsOf, withFinalNewline } from "./files/text-file.ts";
import type { Tool } from "./tool.ts";

const edit: Edit = {
  tool: "save",
  key: "content",
  apply: (old, content) => lineEndsOf(old ?? "")(content),
  done: (path) => `Saved to ${path}`,
};

export function saveTool(editing: Editing): Tool {
  return {
    name: edit.tool,
    description: "Write a whole file, making its folders. To change part of a file, use patch.",
    parameters: {
      type: "object",
      properties: { path: { type: "string" }, content: { type: "string" } },
      required: ["path", "content"],
    },
    example: { argument: "hello.py", body: 'print("hello")' },
    fromText: (path, body) => ({ path: path.trim(), content: withFinalNewline(body) }),
    prepare: async (input) => prepareEdit(editing, edit, input),
  };
}
