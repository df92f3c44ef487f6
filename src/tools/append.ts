import * as z from "zod/mini";
import { type Edit, prepareEdit } from "./files/edit.ts";
import { lineEndsOf, withFinalNewline } from "./files/text-file.ts";
import { defineTool } from "./tool.ts";

const edit: Edit = {
  tool: "append",
  key: "content",
  apply(old, content) {
    const joinsLastLine = old && !old.endsWith("\n") && /^[^\r\n]/.test(content);
    return (old ?? "") + lineEndsOf(old ?? "")(joinsLastLine ? `\n${content}` : content);
  },
  done: (path) => `Appended to ${path}`,
};

export const append = defineTool({
  name: edit.tool,
  description: "Add lines to the end of a file.",
  input: z.object({ path: z.string(), content: z.string() }),
  example: { argument: ".gitignore", body: "dist/" },
  fromText: (path, body) => ({ path: path.trim(), content: withFinalNewline(body) }),
  prepare: ({ path, content }, context) => prepareEdit(context, edit, path, content),
});
