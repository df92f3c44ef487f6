import * as z from "zod/mini";
import { Refusal } from "../protocol/refusal.ts";
import { type Edit, prepareEdit } from "./files/edit.ts";
import { applyPatch } from "./files/hunks.ts";
import { described } from "./input.ts";
import { defineTool } from "./tool.ts";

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

export const patch = defineTool({
  name: edit.tool,
  description:
    "Change parts of a file. Each hunk's old lines must match the file exactly and only once, " +
    "without line numbers. All hunks apply, or none.",
  input: z.object({ path: z.string(), patch: described(z.string(), `One or more of:\n${HUNK}`) }),
  example: { argument: "hello.py", body: HUNK },
  fromText: (path, hunks) => ({ path: path.trim(), patch: hunks }),
  prepare: ({ path, patch: hunks }, context) => prepareEdit(context, edit, path, hunks),
});
