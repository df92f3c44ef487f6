import * as z from "zod/mini";
import { type Edit, prepareEdit } from "./files/edit.ts";
import { lineEndsOf, withFinalNewline } from "./files/text-file.ts";
import { defineTool } from "./tool.ts";

const edit: Edit = {
  tool: "save",
  key: "content",
  replacesWhole: true,
  apply: (old, content) => lineEndsOf(old ?? "")(content),
  done: (path) => `Saved to ${path}`,
};

export const save = defineTool({
  name: edit.tool,
  description:
    "Write a whole file of up to 16 MB, making its folders. To change part of a file, use patch. " +
    "A file that has changed since you last saw it must be read again first.",
  input: z.object({ path: z.string(), content: z.string() }),
  example: { argument: "hello.py", body: 'print("hello")' },
  fromText: (path, body) => ({ path: path.trim(), content: withFinalNewline(body) }),
  prepare: ({ path, content }, context) => prepareEdit(context, edit, path, content),
});
