import { modeOf } from "../../protocol/state.ts";
import type { Tool, ToolRun } from "../../tools/tool.ts";
import type { TurnScope } from "../scope.ts";
import { clear, unrun } from "./clear.ts";
import { nestedInstructions } from "./nested-instructions.ts";
import {
  type CallResult,
  failed,
  type NamedCall,
  NOT_RUN,
  NOT_SAVED,
  prefaced,
  resultMessage,
  SKIPPED,
} from "./result.ts";
import { nowSeen } from "./seen-files.ts";

const MOST_SIDE_BY_SIDE = 8;

/** `trouble` is the disk's refusal, after which the turn cannot go on. */
interface Ending {
  result: CallResult;
  ran: boolean;
  trouble?: unknown;
}

/**
 * Runs a reply's calls in order, but neighbouring reads, or subagents, side by side. Whatever happens, each leaves
 * exactly one result in the log, and the results are in the order of the calls.
 */
export async function runCalls(scope: TurnScope, calls: NamedCall[], tools: () => Tool[]): Promise<CallResult[]> {
  const all: CallResult[] = [];
  const waiting = [...calls];
  try {
    while (waiting.length > 0) {
      const offered = tools();
      const size = scope.options.oneCallAtATime ? 1 : groupSize(scope, waiting, offered);
      const results = await runGroup(scope, waiting.splice(0, size), offered);
      all.push(...results);
      if (!results.some(({ stopsReply }) => stopsReply)) continue;
      for (const call of waiting.splice(0)) scope.journal.owe(resultMessage(call, SKIPPED));
      scope.journal.catchUp();
    }
    return all;
  } finally {
    // Only a refused write leaves any.
    for (const call of waiting) scope.journal.owe(resultMessage(call, NOT_SAVED));
  }
}

/** Hooks run one at a time, so a read that has any runs alone. */
function groupSize({ turnHooks }: TurnScope, waiting: NamedCall[], tools: Tool[]): number {
  const first = tools.find(({ name }) => name === waiting[0]?.call.tool);
  if (first?.sideBySide) {
    const other = waiting.findIndex(({ call }) => call.tool !== first.name);
    return Math.min(other < 0 ? waiting.length : other, first.sideBySide);
  }
  const next = waiting.slice(0, MOST_SIDE_BY_SIDE);
  const changing = next.findIndex(
    ({ call }) => !tools.find(({ name }) => name === call.tool)?.readOnly || turnHooks?.watches(call.tool),
  );
  return changing < 0 ? next.length : Math.max(1, changing);
}

async function runGroup(scope: TurnScope, group: NamedCall[], tools: Tool[]): Promise<CallResult[]> {
  const { journal, autosave } = scope;
  const offs = group.map(() => new AbortController());
  const interrupted = (): void => callOff(offs);
  if (scope.signal.aborted) interrupted();
  scope.signal.addEventListener("abort", interrupted);
  const begun = group.map((call, at) => {
    const ending = runOne(scope, call, tools, at > 0, (offs[at] as AbortController).signal);
    void ending.then(({ result }) => result.stopsReply && callOff(offs.slice(at + 1)));
    return { call, ending };
  });
  const results: CallResult[] = [];
  let refusal: unknown;
  for (const { call, ending } of begun) {
    const { result, ran, trouble } = await ending;
    refusal ??= trouble;
    results.push(result);
    const { touched = [] } = result;
    const { text, given } = await nestedInstructions(scope, touched);
    journal.owe(resultMessage(call, result, { text, instructions: given, saw: nowSeen(journal.messages, touched) }));
    if (refusal) continue;
    try {
      journal.catchUp();
      if (ran) journal.emit({ type: "tool/ended", id: call.id, ok: result.status === "ok", ms: result.ms ?? 0 });
      // An append clears the saved calls, and the others still run.
      if (journal.state.running.length > 0) autosave.write();
    } catch (error) {
      refusal = error;
    }
  }
  scope.signal.removeEventListener("abort", interrupted);
  if (refusal) throw refusal;
  return results;
}

function callOff(calls: AbortController[]): void {
  for (const call of calls) call.abort();
}

async function runOne(
  scope: TurnScope,
  named: NamedCall,
  tools: Tool[],
  followsOthers: boolean,
  off: AbortSignal,
): Promise<Ending> {
  const { journal, autosave, signal } = scope;
  const cleared = off.aborted ? unrun(scope) : await clear(scope, named, tools, off).catch(failed);
  if ("content" in cleared) return { result: cleared, ran: false };
  if (off.aborted) return { result: unrun(scope), ran: false };

  const { prepared, input, preface } = cleared;
  const { id } = named;
  const running = { ...named, summary: prepared.summary, startedAt: Date.now(), output: "" };
  try {
    // A call must be known to have begun before it can have any effect, or the next host would say that it never ran.
    autosave.write({ running: [...journal.state.running, running] });
  } catch (trouble) {
    return { result: NOT_SAVED, ran: false, trouble };
  }
  journal.emit({ type: "tool/started", running });
  let open = true;
  const output = (text: string): void => {
    if (open) journal.emit({ type: "tool/output", id, text });
  };
  const delegate: ToolRun["delegate"] = async (order) =>
    (await import("../subagents/delegate.ts")).delegate(scope, id, order);
  const run = (covered = false): Promise<CallResult> =>
    signal.aborted ? Promise.resolve(NOT_RUN) : prepared.run({ signal, output, covered, delegate });
  const readOnly = prepared.harmless || tools.find(({ name }) => name === named.call.tool)?.readOnly;
  const mayChange = !readOnly && !named.byUser && modeOf(journal.state) !== "plan";
  const own = await (mayChange ? scope.changes.around(prepared.effect ?? {}, run) : run()).catch(failed);
  open = false;
  const hooked = { tool: named.call.tool, input, file: prepared.effect?.writes };
  const result = scope.turnHooks ? await scope.turnHooks.afterTool(hooked, own) : own;
  if (followsOthers) journal.emit({ type: "tool/done", id });
  const facts = { summary: result.summary ?? prepared.summary, ms: Date.now() - running.startedAt };
  return { result: { ...prefaced(preface, result), ...facts }, ran: true };
}
