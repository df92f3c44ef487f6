import { Refusal } from "../protocol/refusal.ts";
import { type Command, say, wrongUsage } from "./command.ts";

const LONGEST = 200;

export const rename: Command = {
  name: "rename",
  usage: "<title>",
  summary: "Give the conversation a title; its folder keeps its name",
  run({ conversation }, title) {
    if (title === "") throw wrongUsage(rename);
    if (title.length > LONGEST) throw new Refusal("tooLarge", `A title has at most ${LONGEST} characters.`);
    const name = title.replace(/\s+/g, " ");
    conversation.config.retitle(name);
    return say(`Renamed to "${name}".`);
  },
};
