import type { Launch } from "../../client/hosts.ts";
import { LocalHosts } from "../../client/local/hosts.ts";
import type { Worktree } from "../../config/worktree.ts";
import { Link } from "../../protocol/link.ts";
import { Refusal } from "../../protocol/refusal.ts";
import type { Params, TurnOptions } from "../../protocol/requests.ts";
import { NOTHING_SPENT } from "../../protocol/spent.ts";
import type { SubagentProgress } from "../../protocol/state.ts";
import { readRawChatConfig } from "../../store/chat-config.ts";
import { oneLine, startOf } from "../../tools/text.ts";
import type { SubagentOrder, ToolResult } from "../../tools/tool.ts";
import type { TurnScope } from "../scope.ts";
import { Lead } from "./lead.ts";
import { findSubagent } from "./naming.ts";
import { resultOf, withNote } from "./outcome.ts";
import { changesNothing, mergeBack, unmergedNote, worktreeOf } from "./worktree.ts";

const LONGEST_TITLE = 60;
/** The keys of `[chat]` that a subagent begins with. The last two suit only the parent's model. */
const COPIED = ["tools", "stream", "allow_hosts", "temperature", "top_p"];
const COPIED_WITH_MODEL = ["tool_format", "max_tokens"];

/** Carries out a call of the subagent tool: starts or finds the conversation, and waits for its answer. */
export async function delegate(scope: TurnScope, call: string, order: SubagentOrder): Promise<ToolResult> {
  const { site, journal, autosave, models } = scope;
  const model = order.model && models.get(order.model).id;
  const { id, isNew } = findSubagent(scope, order.name);
  const ownWorktree = (): Worktree | null => worktreeOf(site.places, id, scope.workspace.path);
  // A worktree makes a branch, and is of no use to one that only reads.
  const wantsWorktree = order.worktree && !order.readOnly && !changesNothing(scope);
  if (wantsWorktree && !isNew && !ownWorktree())
    throw new Refusal("invalid", `${id} has begun without a worktree. Leave that out, or give a new name.`);
  const progress: SubagentProgress = { id, name: order.name, state: "starting", step: "", spent: NOTHING_SPENT };
  journal.emit({ type: "tool/subagent", id: call, subagent: progress });
  // The next host must know of the subagent before that can do anything.
  autosave.write();

  const kin = { parent: journal.state.id, readOnly: order.readOnly || undefined };
  const launch: Launch = isNew
    ? {
        conversation: id,
        expect: "new",
        seed: { kin, config: firstConfig(scope, order.task, model) },
        worktree: wantsWorktree ? "workspace" : undefined,
      }
    : { conversation: id, expect: "existing" };
  const lead = new Lead(scope, call, await attach(scope, launch), progress);
  const worktree = ownWorktree();
  // A subagent follows a parent that has moved. A new one has all this in its config.
  const changes = isNew ? {} : { model, workspace: worktree ? undefined : scope.workspace.path };
  const shortfall = await lead.run({ id: call, text: order.task, turn: turnOptions(scope), kin, ...changes });
  const result = resultOf(progress, lead.messages, shortfall);
  if (!worktree) return result;
  if (shortfall) return withNote(result, unmergedNote(worktree));
  const { isMerged, note } = await mergeBack(scope, worktree);
  return { ...withNote(result, note), status: isMerged ? "ok" : "failed" };
}

/** The link dials once, so that a subagent whose host dies is not started again. */
function attach({ site, workspace }: TurnScope, launch: Launch): Promise<Link> {
  const hosts = new LocalHosts({ ...site, cwd: workspace.path }, { source: "terminal" });
  let isAttached = false;
  const opened = Link.open({
    conversation: launch.conversation,
    kind: "parent",
    login: workspace.toolbox.login,
    async dial(mode, signal) {
      if (isAttached) throw new Refusal("missing", `The host of ${launch.conversation} has ended.`);
      return hosts.dial(launch, mode, signal);
    },
  });
  return opened.finally(() => {
    isAttached = true;
  });
}

function firstConfig(scope: TurnScope, task: string, model?: string): Params<"config/patch"> {
  const { journal, models, options, workspace } = scope;
  const { chat = {}, env, mcp } = readRawChatConfig(journal.store.folder) as Params<"config/patch">;
  const parentsModel = models.get(options.model).id;
  const keys = (model ?? parentsModel) === journal.state.settings.model ? [...COPIED, ...COPIED_WITH_MODEL] : COPIED;
  const own = { name: startOf(oneLine(task), LONGEST_TITLE).trim(), agent: journal.state.settings.agentPath };
  const copied = Object.fromEntries(keys.map((key) => [key, chat[key]]));
  return { chat: { ...copied, ...own, model: model ?? parentsModel, workspace: workspace.path }, env, mcp };
}

/** A count of calls that were approved in advance was for the parent's own. */
function turnOptions({ options, authority, budget }: TurnScope): TurnOptions {
  const { scripted, maxSteps, oneCallAtATime } = options;
  const autoApprove = authority.allowance === Number.POSITIVE_INFINITY;
  return { scripted, maxSteps, oneCallAtATime, autoApprove, maxCost: budget?.limit };
}
