import { type Command, words } from "./command.ts";

export const merge: Command = {
  name: "merge",
  usage: "[--yes]",
  summary: "Show this worktree's work, and bring it into the checkout that it was made from",
  needsIdle: true,
  actsOn: "log",
  complete: () => words(["--yes"]),
  run: async (context, argument) => (await import("./worktree/merge.ts")).runMerge(context, merge, argument),
};
