import { type ApprovalMode, isConfined } from "../../protocol/permissions.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { modeOf } from "../../protocol/state.ts";
import type { PreparedCall, Tool } from "../../tools/tool.ts";
import { grantsOf } from "../grants.ts";
import { judge, type Verdict } from "../policy.ts";
import { refreshRights, type TurnScope } from "../scope.ts";
import { type CallResult, type NamedCall, NOT_RUN, prefaced, SKIPPED } from "./result.ts";
import { requireNoLostUpdate } from "./seen-files.ts";

/** A call as it may run. `preface` is what the model is told before its result. */
export interface Cleared {
  prepared: PreparedCall;
  /** The user's, if the user edited the call. */
  input: unknown;
  preface: string;
}

/** The result of a call that was called off before it ran. */
export function unrun(scope: TurnScope): CallResult {
  return scope.signal.aborted ? NOT_RUN : SKIPPED;
}

/**
 * Takes a call past its tool's checks, the hooks, the policy and the user, unless `signal` calls it off. A call that
 * may not run gets its result instead.
 */
export async function clear(
  scope: TurnScope,
  named: NamedCall,
  tools: Tool[],
  signal: AbortSignal,
  hasPassedHooks = false,
): Promise<Cleared | CallResult> {
  const { journal, approvals, modes, options, turnHooks } = scope;
  const { id, call } = named;
  if (scope.lineage) await refreshRights(scope);
  const tool = tools.find(({ name }) => name === call.tool);
  if (!tool) {
    const offered = tools.map(({ name }) => name).join(", ") || "none";
    return { content: `Error: there is no tool named ${call.tool} here. The tools are: ${offered}.`, status: "failed" };
  }
  const prepare = async (input: unknown): Promise<PreparedCall> => {
    const prepared = await tool.prepare(input);
    if (scope.lineage?.rights?.readOnly && !named.byUser) requireReadOnly(tool, prepared, modeOf(journal.state));
    return requireNoLostUpdate(journal.messages, prepared, turnHooks !== undefined);
  };
  const blockOf = async (input: unknown, { effect, summary }: PreparedCall): Promise<CallResult | undefined> => {
    const block = await turnHooks?.beforeTool({ tool: tool.name, input, file: effect?.writes });
    return block ? { ...block, summary } : undefined;
  };
  const mode = modeOf(journal.state);
  const input = call.form === "native" ? call.input : tool.fromText(call.argument, call.body);
  const prepared = await prepare(input);
  // Hooks come first, so that the user is not asked about a call that cannot run.
  const block = turnHooks && !hasPassedHooks && (await blockOf(input, prepared));
  if (block) return block;
  const mayOffer = mode === "ask" && !options.oneCallAtATime && verdictOn(scope, prepared).kind === "ask";
  // What changes while the user is asked is the user's doing.
  if (verdictOn(scope, prepared).kind === "ask") await scope.changes.rest();
  const offersSandbox = (mayOffer && (await modes.mayOffer())) || undefined;
  if (signal.aborted) return unrun(scope);
  if (modeOf(journal.state) !== mode) return clear(scope, named, tools, signal, true);
  const { summary, preview, grant, editable, question } = prepared;
  const verdict = verdictOn(scope, prepared);
  if (verdict.kind === "refuse")
    return { content: `This call was not run: ${verdict.reason}.`, status: "declined", summary };
  if (verdict.kind === "run") {
    if (verdict.spendsAllowance) scope.authority.allowance--;
    return { prepared, input, preface: "" };
  }

  const consent = await approvals.ask(
    {
      approval: { id, call, summary, preview, grant, editable: editable.text, question, offersSandbox },
      stillAsks: () => verdictOn(scope, prepared).kind === "ask",
      prepareEdit: async (text) => prepare(editable.input(text)),
    },
    signal,
  );
  if (!consent) return { ...unrun(scope), summary };
  // The answer may have overtaken the news of the parent's new mode.
  if (scope.lineage && consent.kind !== "no") await refreshRights(scope);
  const now = modeOf(journal.state);
  const isOutdated = scope.lineage && consent.kind !== "no" && now !== mode && (isConfined(now) || isConfined(mode));
  if (consent.kind === "again" || isOutdated) return clear(scope, named, tools, signal, true);
  if (consent.kind === "no") {
    const content = consent.reason ? `Declined by user: ${consent.reason}` : "Declined by user";
    return { content, status: "declined", summary, stopsReply: !consent.thisOnly };
  }
  if (consent.kind === "yes" && consent.further) scope.authority.allowance = consent.further;
  if (consent.kind !== "edit") return { prepared, input, preface: "" };
  const edited = editable.input(consent.text);
  const preface = `The user edited this call before it ran, to:\n${consent.text}\n\n`;
  const blockOfEdit = await blockOf(edited, consent.edited);
  return blockOfEdit ? prefaced(preface, blockOfEdit) : { prepared: consent.edited, input: edited, preface };
}

/** Only plan mode holds any command to reading, so elsewhere a command must be provably harmless. */
function requireReadOnly(tool: Tool, { harmless, confined }: PreparedCall, mode: ApprovalMode): void {
  if (tool.readOnly || harmless || (confined && mode === "plan")) return;
  throw new Refusal("denied", "This subagent may only read, and this call could change something, so it was not run.");
}

function verdictOn(scope: TurnScope, prepared: PreparedCall): Verdict {
  const mode = modeOf(scope.journal.state);
  // The project's grants are read from the disk.
  return judge(prepared, { mode, grants: mode === "auto" ? [] : grantsOf(scope) }, scope.authority);
}
