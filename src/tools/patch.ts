import * as z from "zod/mini";
import { Refusal } from "../protocol/refusal.ts";
import { inSlices } from "../store/steps.ts";
import { type Edit, prepareEdit } from "./files/edit.ts";
import { applyPatch, HunkMissed } from "./files/hunks.ts";
import { described } from "./input.ts";
import { read } from "./read.ts";
import { defineTool } from "./tool.ts";

const edit: Edit = {
  tool: "patch",
  key: "patch",
  apply(old, patch, path) {
    if (old === null) throw new Refusal("missing", `${path} does not exist. To make it, use save.`);
    return inSlices(applyPatch(old, patch));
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
  async prepare({ path, patch: hunks }, context) {
    try {
      return await prepareEdit(context, edit, path, hunks);
    } catch (error) {
      // A miss comes before any approval, so it quotes only a file that could be read unasked.
      const mayQuote = error instanceof HunkMissed && (await read.prepare({ path }, context)).harmless;
      throw mayQuote ? new Refusal("invalid", error.quoting) : error;
    }
  },
});
