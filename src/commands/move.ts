import { checkMachineName } from "../protocol/machines.ts";
import { Refusal } from "../protocol/refusal.ts";
import { can } from "../protocol/views.ts";
import { type Command, say, wrongUsage } from "./command.ts";

const YES = /(?:^|\s+)(?:--yes|-y)(?=\s|$)/g;
/** As scp has it, with brackets around an address that holds colons. */
const TARGET = /^(?:([^\s:[@]+@)?\[([^\]\s]+)\]|([^\s:]+))(?::(.*))?$/;

export const move: Command = {
  name: "move",
  usage: "HOST[:DIR]|here[:DIR]|cancel [--yes]",
  summary: "Take the conversation and its work to another machine, over ssh",
  actsOn: "moment",
  complete: (_conversation, _typed, earlier) =>
    earlier.length > 0 ? [{ value: "--yes" }] : [{ value: "here", summary: "the machine that you are typing on" }],
  async run({ conversation, host, view }, argument) {
    const target = argument.replace(YES, "").trim();
    const yes = target !== argument;
    const [, user = "", address, name = address && user + address, typed] = TARGET.exec(target) ?? [];
    if (!name) throw wrongUsage(move);
    const moves = await host.moves();
    if (target === "cancel") {
      if (!moves.cancel()) return say("No move is under way.");
      conversation.journal.notice("info", "The move is off. Nothing has changed.");
      return {};
    }
    const { parent } = conversation.state;
    if (parent) throw new Refusal("invalid", `A subagent stays with its parent. Move ${parent} instead.`);
    if (!can(view.info, "move"))
      throw new Refusal("invalid", "/move needs a terminal, the web UI, an editor or a -n run.");
    if (!yes && !view.interactive) throw new Refusal("invalid", "There is no one to ask. Add --yes to move.");
    const machine = name === "here" ? null : checkMachineName(name);
    const folder = typed?.replace(/^(["'])(.*)\1$/, "$2") || undefined;
    return { action: { type: "move", order: { move: moves.offer(view), machine, folder, yes } } };
  },
};
