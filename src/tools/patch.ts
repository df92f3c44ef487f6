import { Refusal } from "../protocol/refusal.ts";
import { type Edit, type Editing, prepareEdit } from "./files/edit.ts";
import { applyPatch } from "./files/hunks.ts";
import type { Tool } from "./tool.ts";

const edit: Edit = {
  tool: "patch",
  key: "patch",
  apply(old, patch, path) {
    if (old === null) throw new Refusal("missing", `${path} does not exist. To make it, use save.`);
    return applyPatch(old, patch);
  },
  done: (_path, place) => `Patch successfully applied to \`${place}\``,
};

const HUNK = "<<<<<<< ORIGINAL\nold lines\n=======\nnew lines\n>>>>>>> UPDATED";

export function patchTool(editing: Editing): Tool {
  return {
    name: edit.tool,
    description:
      "Change parts of a file. Each hunk's old lines must match the file exactly and only once, " +
      "without line numbers. All hunks apply, or none.",
    parameters: {
      type: "object",
      properties: { path: { type: "string" }, patch: { type: "string", description: `One or more of:\n${HUNK}` } },
      required: ["path", "patch"],
    },
    example: { argument: "hello.py", body: HUNK },
    fromText: (path, patch) => ({ path: path.trim(), patch }),
    prepare: async (input) => prepareEdit(editing, edit, input),
  };
}
