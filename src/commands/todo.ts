import { listText } from "../protocol/todos/commands.ts";
import { todosIn } from "../protocol/todos/log.ts";
import { type Command, say } from "./command.ts";

export const todo: Command = {
  name: "todo",
  aliases: ["todos"],
  usage: "",
  summary: "Show the agent's whole todo list",
  run: ({ conversation }) => say(listText(todosIn(conversation.journal.messages))),
};
