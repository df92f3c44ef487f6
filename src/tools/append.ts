import { type Edit, type Editing, prepareEdit } from "./files/edit.ts";
import { lineEndsOf, withFinalNewline } from "./files/text-file.ts";
import type { Tool } from "./tool.ts";

const edit: Edit = {
  tool: "append",
  key: "content",
  apply(old, content) {
    const joinsLastLine = old && !old.endsWith("\n") && /^[^\r\n]/.test(content);
    return (old ?? "") + lineEndsOf(old ?? "")(joinsLastLine ? `\n${content}` : content);
  },
  done: (path) => `Appended to ${path}`,
};

export function appendTool(editing: Editing): Tool {
  return {
    name: edit.tool,
    description: "Add lines to the end of a file.",
    parameters: {
      type: "object",
      properties: { path: { type: "string" }, content: { type: "string" } },
      required: ["path", "content"],
    },
    example: { argument: ".gitignore", body: "dist/" },
    fromText: (path, body) => ({ path: path.trim(), content: withFinalNewline(body) }),
    prepare: async (input) => prepareEdit(editing, edit, input),
  };
}
