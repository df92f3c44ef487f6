import { type Command, words } from "./command.ts";
import { completePath } from "./paths.ts";

// These load on first use, with all that they need of the snapshots.

export const rewind: Command = {
  name: "rewind",
  usage: "[n|undo] [--files|--messages] [--yes] [--file [path]]",
  summary: "Go back to before a prompt: the agent's changes to files, and the messages",
  needsIdle: true,
  actsOn: "log",
  complete: (conversation, typed, earlier) =>
    earlier.includes("--file")
      ? completePath(conversation, typed)
      : words(["undo", "--files", "--messages", "--yes", "--file"]),
  run: async (context, argument) => (await import("./rewind/rewind.ts")).runRewind(context, rewind, argument),
};

export const checkpoint: Command = {
  name: "checkpoint",
  usage: "create [label]|list|diff id|restore id",
  summary: "Name this point, or take the agent's changes to files back to a named one",
  needsIdle: true,
  actsOn: "log",
  complete: (_conversation, _typed, [first]) => words(first ? [] : ["create", "list", "diff", "restore"]),
  run: async (context, argument) => (await import("./rewind/points.ts")).runCheckpoint(context, checkpoint, argument),
};

export const backtrack: Command = {
  name: "backtrack",
  usage: "mark [label]|list|label|n [--reason text]",
  summary: "Name this point, or take the messages back to a named one; files stay",
  needsIdle: true,
  actsOn: "log",
  complete: (_conversation, _typed, [first]) => words(first ? [] : ["mark", "list"]),
  run: async (context, argument) => (await import("./rewind/points.ts")).runBacktrack(context, backtrack, argument),
};

export const commit: Command = {
  name: "commit",
  usage: "[--yes]",
  summary: "Have the model write a message for the changes, and commit them once you approve",
  needsIdle: true,
  actsOn: "log",
  run: async (context, argument) => (await import("./rewind/commit.ts")).runCommit(context, commit, argument),
};
