import { ALWAYS_ASKS, type Clearance } from "../grant.ts";
import { clearanceOf } from "../shell/clearance.ts";
import { requireUndeniedCommand } from "../shell/denied.ts";
import { oneLine } from "../text.ts";
import type { PreparedCall, ToolContext } from "../tool.ts";
import { runSteps } from "./run.ts";
import { parseSteps, type Step } from "./steps.ts";

const ONLY_LOOK: Step["verb"][] = ["wait", "inspect-pane", "list-sessions"];
const ENTER = /^(Enter|KPEnter|C-m|C-j|\^m|\^j)$/i;

export async function prepareCall(text: string, context: ToolContext): Promise<PreparedCall> {
  const steps = parseSteps(text);
  const confinement = context.confinement();
  const acting = steps.filter(({ verb }) => !ONLY_LOOK.includes(verb));
  const typed = acting.flatMap(typedBy).join("\n");
  requireUndeniedCommand(typed, context, confinement !== null);
  if (steps.some(({ verb }) => verb === "new-session")) context.shell.requireDirectory();
  return {
    ...(confinement || acting.length === 0 ? ALWAYS_ASKS : await grantsFor(acting, context)),
    summary: oneLine(text),
    preview: { kind: "command", text },
    question: "Do this in a terminal?",
    harmless: acting.length === 0,
    confined: confinement !== null,
    editable: { text, input: (edited) => ({ command: edited }) },
    effect: { command: { text: typed, cwd: context.shell.cwd }, givesWay: true },
    run: (run) => runSteps(steps, confinement, context, run),
  };
}

/** What a step types, for the deny rules. tmux puts nothing between keys, but a key's name may stand for a space. */
function typedBy(step: Step): string[] {
  if (step.verb === "new-session") return [step.command];
  if (step.verb !== "send-keys") return [];
  const keys = step.keys.map((key) => (ENTER.test(key) ? "\n" : /^Space$/i.test(key) ? " " : key));
  return ["", " ", "\n"].map((between) => keys.join(between));
}

/** A command that the shell may run unasked may run in a new terminal too. Keys mean what their reader makes of them, so they always ask. */
async function grantsFor(steps: Step[], context: ToolContext): Promise<Pick<Clearance, "grant" | "isCoveredBy">> {
  // bash may take a tab for the key that completes a word.
  const commands = steps.flatMap((step) =>
    step.verb === "new-session" && /^[^\t]+$/.test(step.command) ? step.command : [],
  );
  if (commands.length < steps.length) return ALWAYS_ASKS;
  const all = await Promise.all(commands.map((command) => clearanceOf(command, context.shell, context)));
  return {
    grant: all.length === 1 ? (all[0]?.grant ?? null) : null,
    isCoveredBy: (grants) => all.every(({ isCoveredBy }) => isCoveredBy(grants)),
  };
}
