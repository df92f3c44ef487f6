import { counted, dollars, shortDuration } from "../../../protocol/amounts.ts";
import type { Link } from "../../../protocol/link.ts";
import { isCommand } from "../../../protocol/outcome.ts";
import { describePending, isUsersAction } from "../../../protocol/pending.ts";
import { MODE_TEXTS } from "../../../protocol/permissions.ts";
import type { ConversationState, QueuedPrompt } from "../../../protocol/state.ts";
import { modeOf } from "../../../protocol/state.ts";
import { hasUnsavedReply, UNSAVED_REPLY } from "../../../protocol/unsaved.ts";
import { clip, type Line, lineWidth, type Span, span, spread } from "../text/line.ts";
import { contextMeter } from "./context.ts";

const NOTICEABLE_MS = 500;
const DOT = span(" · ", "dim");
const joined = (parts: Span[]): Line => parts.flatMap((part, at) => (at === 0 ? [part] : [DOT, part]));

const modelOf = ({ settings }: ConversationState): Span =>
  settings.model ? span(settings.model) : span("no model", "warning");

const MODE_STYLES = { ask: "dim", sandbox: "good", plan: "accent", auto: "warning" } as const;

const modeLabel = (state: ConversationState): Span => span(MODE_TEXTS[modeOf(state)].label, MODE_STYLES[modeOf(state)]);

/** A worktree's path is long and says little, so its branch stands for it. */
function workspaceOf({ state, machine }: Link, ownHome: string): string {
  const [{ workspace, branch }, home] = [state.settings, machine?.home ?? ownHome];
  if (branch) return `${workspace.split("/").at(-1)} on ${branch}`;
  return `${workspace}/`.startsWith(`${home}/`) ? `~${workspace.slice(home.length)}` : workspace;
}

const machineOf = ({ machine }: Link): Span[] => (machine ? [span(`on ${machine.name}`, "accent")] : []);

function stateOf({ state, status, silent }: Link): Span {
  if (status.kind !== "live") return span(status.kind === "reconnecting" ? "reconnecting" : "no host", "warning");
  if (silent) return span("no answer", "warning");
  if (state.approvals.length > 0) return span("approval", "warning");
  if (hasUnsavedReply(state)) return span("reply not saved", "warning");
  return state.turn ? span("working", "accent") : span("ready", "dim");
}

/** What the CLI says of a conversation when it begins to show it. */
export function headline(link: Link, home: string): Line {
  const { state } = link;
  return joined([
    span(state.id, "bold", "accent"),
    ...machineOf(link),
    modelOf(state),
    modeLabel(state),
    span(workspaceOf(link, home), "dim"),
  ]);
}

export function wayBack({ parent }: ConversationState): Line {
  return parent ? [span(`Alt+↑ back to ${parent}`, "dim")] : [];
}

export function wayBackLines(state: ConversationState): Line[] {
  return state.parent ? [wayBack(state)] : [];
}

/** The CLI has no status bar, so a line of their own shows the jobs, and any mode but the default. */
export function standingLines(link: Link): Line[] {
  const { state } = link;
  const parts = [
    ...machineOf(link),
    ...(modeOf(state) === "ask" ? [] : [modeLabel(state)]),
    ...(state.jobs > 0 ? [span(`${counted(state.jobs, "job")} · /jobs`, "dim")] : []),
    ...wayBack(state),
  ];
  return parts.length > 0 ? [joined(parts)] : [];
}

/** Where the width runs out, the cost goes first, then the workspace's parents. `waiting` counts other conversations. */
export function statusBar(link: Link, home: string, waiting: number, width: number): Line {
  const { state } = link;
  const others = state.views.filter(({ id, parked }) => id !== link.view.id && !parked).map(({ kind }) => kind);
  const right = state.context ? contextMeter(state.context) : [];
  const left = joined([
    stateOf(link),
    ...machineOf(link),
    modeLabel(state),
    ...(waiting > 0 ? [span(`${counted(waiting, "other")} ${waiting === 1 ? "waits" : "wait"} (F4)`, "warning")] : []),
    ...(others.length > 0 ? [span(`+${[...new Set(others)].join(" +")}`, "accent")] : []),
    ...(state.jobs > 0 ? [span(counted(state.jobs, "job"), "dim")] : []),
    modelOf(state),
  ]);
  const workspace = workspaceOf(link, home);
  const cost = state.context?.spent.cost ? [span(`${dollars(state.context.spent.cost)}  `, "dim")] : [];
  const room = width - lineWidth(left) - lineWidth(right) - 5;
  const fits = (text: string, beside: Line = []): boolean => lineWidth([span(text), ...beside]) <= room;
  const { branch } = state.settings;
  const shorter = branch
    ? [`on ${branch}`, `on …${branch.slice(-Math.max(room - 4, 6))}`]
    : [`…/${workspace.split("/").at(-1)}`];
  const place = [workspace, ...shorter].find((text) => fits(text));
  if (place === undefined) return spread(left, right, width);
  return spread([...left, DOT, span(place, "dim")], fits(place, cost) ? [...cost, ...right] : right, width);
}

/** What the turn is doing, while it does not wait for the user. */
export function activityLine({ turn, reply, approvals, running }: ConversationState, width: number): Line | null {
  if (!turn || approvals.length > 0) return null;
  const wayIn = running.some(({ subagent }) => subagent) ? " · Alt+↓ opens a subagent" : "";
  const stop = span(` · Esc interrupts${wayIn}`, "dim");
  if (turn.retry) {
    const { at, attempt, reason } = turn.retry;
    const countdown = `Retrying in ${shortDuration(at - Date.now() + 999)} (attempt ${attempt}): ${reason}`;
    return [...clip([span(countdown, "warning")], width - lineWidth([stop])), stop];
  }
  const doing = turn.activity === "compacting" ? "Compacting" : reply?.text ? "Writing" : "Working";
  return clip([span(doing, "accent"), span(` ${shortDuration(Date.now() - turn.startedAt)}`, "dim"), stop], width);
}

/** That the host has gone silent, and what has been waiting for it long enough to be noticed. */
export function waitingLines({ silent, pending, status, state, machine }: Link, width: number): Line[] {
  const isWell = status.kind === "live" && !silent;
  const silence = machine
    ? `${machine.name} does not answer. Waiting for it…`
    : 'The host does not answer. Waiting for it… ("segue ps" gives its PID)';
  // A command may rightly take long, as when it asks a question.
  const shown = pending
    .filter((request) => isUsersAction(request) && Date.now() - request.since >= NOTICEABLE_MS)
    .filter((request) => !isWell || request.method !== "input/submit" || !isCommand(request.params.text));
  return [
    ...(hasUnsavedReply(state) ? [[span(UNSAVED_REPLY, "warning")]] : []),
    ...(silent ? [[span(silence, "warning")]] : []),
    ...(state.moving ? [[span(state.moving, "accent"), span(" · /move cancel", "dim")]] : []),
    ...shown.slice(-3).map((request) => [span(`↳ ${describePending(request)}`, "dim")]),
  ].map((line) => clip(line, width));
}

export function queuedLine({ text, held, steer, editor }: QueuedPrompt): Line {
  const label = editor ? "being edited" : held ? "held" : steer ? "next step" : "queued";
  return [span(`${label}: `, "dim", "italic"), span(text.slice(0, 300), "dim")];
}

export function queueLines({ queue }: ConversationState, width: number, most: number): Line[] {
  const { prompts, held } = queue;
  if (prompts.length === 0) return [];
  const shown = prompts.slice(0, most);
  const more = prompts.length > most ? `${prompts.length - most} more · ` : "";
  const hint = [span(`${more}${held ? "Enter sends · " : ""}↑ edits`, "dim")];
  return shown.map((prompt, at) => {
    const line = [span("↳ ", "dim"), ...queuedLine(prompt)];
    return at === shown.length - 1 ? spread(line, hint, width) : clip(line, width);
  });
}
