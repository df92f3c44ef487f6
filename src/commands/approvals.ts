import { isDeepStrictEqual } from "node:util";
import { describeGrant } from "../agent/approvals.ts";
import { requireRecent } from "../agent/stale.ts";
import { type Command, parseCount, say, words, wrongUsage } from "./command.ts";

const MODES = {
  ask: "Approvals: ask. A call waits for you unless it only reads the workspace, or is granted.",
  auto: "Approvals: auto. Every call runs without asking.",
};

export const approvals: Command = {
  name: "approvals",
  usage: "[ask|auto|revoke [n]]",
  summary: "Show or change the approval mode, or take grants back",
  complete: ({ state }, _typed, [first]) =>
    first === "revoke"
      ? state.permissions.grants.map((grant, at) => ({ value: `${at + 1}`, summary: describeGrant(grant) }))
      : words(first ? [] : ["ask", "auto", "revoke"]),
  run({ conversation, seen }, typed) {
    const argument = typed.toLowerCase();
    const { mode, grants } = conversation.state.permissions;
    const [word = "", which = "all", ...extra] = argument.split(/\s+/);
    if (word === "") {
      const listed = grants.map((grant, at) => `  ${at + 1}  ${describeGrant(grant)}`);
      return say([MODES[mode], grants.length > 0 ? "Always allowed:" : "There are no grants.", ...listed].join("\n"));
    }
    if (argument === "ask" || argument === "auto") {
      if (argument === "auto") requireRecent("/approvals auto", seen.at);
      conversation.approvals.set({ mode: argument });
      conversation.journal.notice("info", MODES[argument]);
      return {};
    }
    if (word !== "revoke" || extra.length > 0) throw wrongUsage(approvals);
    const revoked =
      which === "all"
        ? grants
        : grants.filter((grant) => isDeepStrictEqual(grant, seen.grants[parseCount(approvals, which) - 1]));
    if (revoked.length === 0) return say("There is no such grant. /approvals lists them.");
    conversation.approvals.set({ grants: grants.filter((grant) => !revoked.includes(grant)) });
    return say(`Took back: ${revoked.map(describeGrant).join(", ")}`);
  },
};
