import { isDeepStrictEqual } from "node:util";
import { type Listed, listRules } from "../agent/grants.ts";
import { describeMode, requireMode } from "../agent/modes.ts";
import { requireRecent } from "../agent/stale.ts";
import { abbreviateHome } from "../config/places.ts";
import type { Outcome } from "../protocol/outcome.ts";
import { APPROVAL_MODES, type ApprovalMode, isConfined, MODE_TEXTS } from "../protocol/permissions.ts";
import { type Command, type CommandContext, parseCount, say, words, wrongUsage } from "./command.ts";

/** What each view was last shown, so that a number means the rule that the user read beside it. */
const shown = new WeakMap<object, Listed[]>();

export const approvals: Command = {
  name: "approvals",
  usage: `[${APPROVAL_MODES.join("|")}|revoke [n]]`,
  summary: "Show or change the approval mode, list the rules, or take one back",
  complete: (conversation, _typed, [first]) =>
    first === "revoke"
      ? listRules(conversation).map(({ text }, at) => ({ value: `${at + 1}`, summary: text }))
      : first
        ? []
        : [...APPROVAL_MODES.map((mode) => ({ value: mode, summary: MODE_TEXTS[mode].meaning })), ...words(["revoke"])],
  async run(context, argument) {
    const [word = "", which, ...extra] = argument.toLowerCase().split(/\s+/);
    const mode = APPROVAL_MODES.find((known) => known === word);
    if (word === "") return list(context);
    if (word === "revoke" && extra.length === 0) return say(revoke(context, which));
    if (!mode || which) throw wrongUsage(approvals);
    await chooseMode(context, mode);
    return {};
  },
};

/** `false` if another choice has overtaken this one. */
export async function chooseMode({ conversation, seen }: CommandContext, mode: ApprovalMode): Promise<boolean> {
  const { modes, journal, workspace } = conversation;
  const loosens = mode === "auto" || (mode === "sandbox" && journal.state.permissions.mode !== mode);
  if (loosens) requireRecent(`/approvals ${mode}`, seen.at);
  // A choice that is made while the sandbox is being tried is the later one.
  const choice = ++modes.choices;
  await requireMode(conversation, workspace.path, mode);
  if (modes.choices !== choice) return false;
  const { jobs, permissions } = journal.state;
  const endsJobs = jobs > 0 && isConfined(permissions.mode) && permissions.mode !== mode;
  modes.choose(mode);
  journal.notice("info", describeMode(mode));
  if (endsJobs)
    journal.notice(
      "warning",
      `Jobs that were started in ${permissions.mode} mode end at the next command, unless you go back to it.`,
    );
  return true;
}

function list({ conversation, view }: CommandContext): Outcome {
  const { config, site, state } = conversation;
  config.reloadRules();
  const rules = listRules(conversation);
  shown.set(view, rules);
  const rows = rules.map(({ text, source }, at) => [
    `${at + 1}`.padStart(3).concat("  ", text),
    abbreviateHome(source, site.places.home),
  ]);
  const heading =
    rules.length > 0 ? "Grants and rules (/approvals revoke N takes one back):" : "There are no grants or rules.";
  const text = `${describeMode(state.permissions.mode)}\n${heading}`;
  return { output: [{ kind: "text", text }, ...(rows.length > 0 ? [{ kind: "table" as const, rows }] : [])] };
}

/** With no number, the conversation's own grants. */
function revoke({ conversation, view, seen }: CommandContext, which = "all"): string {
  const now = listRules(conversation);
  const at = which === "all" ? -1 : parseCount(approvals, which) - 1;
  const listed = (shown.get(view) ?? now)[at];
  const isMeant = ({ grant, text, source }: Listed): boolean => {
    if (at < 0) return grant !== undefined;
    if (at < seen.grants.length) return isDeepStrictEqual(grant, seen.grants[at]);
    return !grant && text === listed?.text && source === listed.source;
  };
  const revoked = now.filter(isMeant);
  if (revoked.length === 0) return "There is no such grant. /approvals lists them.";
  for (const rule of revoked) rule.revoke();
  if (revoked.some(({ grant }) => !grant)) conversation.config.reloadRules();
  return `Took back: ${revoked.map(({ text }) => text).join(", ")}`;
}
