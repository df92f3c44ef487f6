import * as z from "zod/mini";
import { refuseOver } from "../../protocol/limits.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { ALWAYS_ASKS } from "../grant.ts";
import { requireUndeniedCommand } from "../shell/denied.ts";
import { oneLine } from "../text.ts";
import { defineTool } from "../tool.ts";
import { commandsIn } from "./commands.ts";
import { NO_PYTHON } from "./find.ts";

const LONGEST_CODE = 1024 * 1024;

export const ipython = defineTool({
  name: "ipython",
  description:
    "Run code in a persistent Python, from the workspace's virtual environment if it has one. " +
    "You get the output, the last expression's value, and matplotlib figures as images.",
  input: z.object({ code: z.string() }),
  example: { argument: "", body: "2 + 2" },
  fromText: (argument, body) => ({ code: body.trim() === "" ? argument : body }),
  unavailable: ({ python }) => (python.isInstalled ? null : NO_PYTHON),

  prepare({ code }, context) {
    refuseOver(LONGEST_CODE, code.length, "The code");
    if (code.trim() === "") throw new Refusal("invalid", "The code is empty.");
    const confinement = context.confinement();
    requireUndeniedCommand(commandsIn(code), context, confinement !== null);
    context.shell.requireDirectory();
    return {
      summary: oneLine(code),
      preview: { kind: "text", text: code },
      question: "Run this Python code?",
      harmless: false,
      confined: confinement !== null,
      // As for `bash -c`, a grant would cover anything.
      ...ALWAYS_ASKS,
      editable: { text: code, input: (edited) => ({ code: edited }) },
      effect: { command: { text: code, cwd: context.shell.cwd } },
      run: async (run) => (await import("./run.ts")).runCell(code, confinement, context, run),
    };
  },
});
