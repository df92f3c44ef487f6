import { type Argument, Command, InvalidArgumentError, Option } from "commander";
import { build } from "../protocol/build.ts";
import { checkMachineName } from "../protocol/machines.ts";
import { TOOL_FORMATS, type ToolFormat } from "../protocol/message.ts";
import { APPROVAL_MODES, type ApprovalMode } from "../protocol/permissions.ts";
import { EFFORTS, type Effort } from "../protocol/state.ts";
import type { TerminalKind } from "../protocol/views.ts";

const OUTPUT_FORMATS = ["text", "json", "answer"] as const;

/** The values of both interfaces' flags. */
export interface Flags {
  name?: string;
  resume?: boolean | string;
  on?: string;
  model?: string;
  effort?: Effort;
  workspace?: string;
  worktree?: boolean;
  agentPath?: string;
  tools?: string[];
  toolFormat?: ToolFormat;
  allowHosts?: string;
  system?: string;
  stream?: boolean;
  confirm?: boolean;
  approvals?: ApprovalMode;
  maxCost?: number;
  nonInteractive?: boolean;
  stdin?: boolean;
  outputFormat?: (typeof OUTPUT_FORMATS)[number];
  maxSteps?: number;
  showHidden?: boolean;
  inline?: boolean;
  verbose?: boolean;
  versionJson?: boolean;
}

/** A switch that belongs to the view, so a restart keeps it. All others hold for one launch or go to the host. */
export class ViewFlag extends Option {}

/** One of gptme's that Segue lacks. It is in the spec so that it is refused by name. */
class LackingFlag extends Option {
  override hidden = true;
}

export const onFlag = (): Option =>
  new Option("--on <host>", "work on another machine, over ssh").argParser((name) => checkMachineName(name));

const conversationFlags = (): Option[] => [
  onFlag(),
  new Option("-m, --model <model>", "provider/model, a provider, or tour"),
  oneOf(EFFORTS, new Option("--effort <level>", "how hard the model reasons")),
  new Option("-w, --workspace <dir>", "the directory to work in, or @log for one in the conversation's folder"),
  new Option("--worktree", "begin in a new git worktree, on a branch of its own; /merge brings the work back"),
  new Option("--agent-path <dir>", "a directory with the agent's identity and files"),
  new Option("-t, --tools <list>", "a,b or +a or -a or all, default, none or read-only; may be repeated").argParser(
    (value: string, earlier: string[] = []) => [...earlier, value],
  ),
  oneOf(TOOL_FORMATS, new Option("--tool-format <format>", "how the model writes calls")),
  new Option("--allow-hosts <list>", "the hosts that the browser tool and the sandbox may reach"),
  oneOf(APPROVAL_MODES, new Option("--approvals <mode>", "what runs without asking, and whether in a sandbox")),
  new Option("--max-cost <usd>", "stop a turn once it has cost this much").argParser(dollarAmount),
];

const verbose = (): Option => new ViewFlag("-v, --verbose", "show the stack traces of unexpected errors");
const noConfirm = (): Option =>
  new Option("-y, --no-confirm", "run tools without asking, while the conversation stays live");

const specs: Record<TerminalKind, () => Command> = {
  cli: () =>
    program("segue", [
      new Option("--name <name>", "open this conversation, or begin it"),
      new Option("-r, --resume", "open the newest conversation of this workspace"),
      ...conversationFlags(),
      new Option("--system <text>", "replace the opening of the system prompt"),
      new Option("--stream", "show replies as they are written (the default)"),
      new Option("--no-stream", "ask for each reply whole"),
      noConfirm(),
      new Option("-n, --non-interactive", "run the prompts, approve their tool calls, and exit"),
      new Option("--stdin", "wait for piped input, however late it comes"),
      oneOf(
        OUTPUT_FORMATS,
        new Option("--output-format <format>", "with -n: json is a message a line, answer only the final answer"),
      ),
      new Option("--max-steps <count>", "with -n, end a turn after this many model replies").argParser(positiveInteger),
      new Option("--version-json", "print the version as JSON"),
      new ViewFlag("--show-hidden", "show hidden messages, such as the system prompt"),
      verbose(),
      ...`gear agent-profile context context-include no-workspace prune-tool-output no-prune-tool-output profile
        show-prompt-stats architect architect-model editor-model auto-accept-architect injection-hygiene manifest-dir
        multi-tool no-multi-tool output-schema context-budget`
        .split(/\s+/)
        .map((name) => new LackingFlag(`--${name} [value]`)),
    ])
      .description("A coding agent. /restart tui or /restart web moves the live conversation, even mid-reply.")
      .addHelpText("after", CLI_HELP),
  tui: () =>
    program("segue-tui", [
      new Option("-n, --name <name>", "open this conversation, or begin it"),
      new Option("-r, --resume [name]", "open the newest conversation, or the named one"),
      ...conversationFlags(),
      noConfirm(),
      new ViewFlag("--inline", "draw in the terminal's own scrollback, not on the alternate screen"),
      verbose(),
      new LackingFlag("--experimental-jelly-errors"),
    ])
      .description("Segue's full-screen interface. /restart cli or /restart web moves the live conversation.")
      .addHelpText("after", TUI_HELP),
};

/** An interface's one flag spec. Parsing fills it in, so each call makes a new one. */
export function flagSpec(kind: TerminalKind): Command {
  return specs[kind]();
}

export function positiveInteger(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError("Expected a whole number above 0.");
  return Number(value);
}

function dollarAmount(value: string): number {
  const amount = /^\$?(\d+\.?\d*|\.\d+)$/.test(value) ? Number(value.replace("$", "")) : 0;
  if (amount === 0) throw new InvalidArgumentError("Expected an amount of dollars above 0, such as 0.50.");
  return amount;
}

/** Commander's choices, in any letter case. */
export function oneOf<Taker extends Option | Argument>(values: readonly string[], taker: Taker): Taker {
  const check = taker.choices(values).parseArg;
  taker.argParser((value, earlier) => check?.(value.toLowerCase(), earlier));
  return taker;
}

function program(name: string, options: Option[]): Command {
  const command = new Command(name)
    .argument("[prompts...]", 'a lone "-" between prompts chains them')
    .version(`${name} ${build.version}`, "--version", "print the version")
    .exitOverride();
  for (const option of options) {
    command.addOption(option);
    if (!(option instanceof LackingFlag)) continue;
    command.on(`option:${option.name()}`, () =>
      command.error(`error: ${option.long} is a gptme flag that Segue lacks`),
    );
  }
  return command;
}

const CLI_HELP = `
Subcommands (as the first argument only; put -- before a prompt that is one of these words):
  ls [--search <text>]         list conversations
  ps                           list live conversations
  stop <name> | --all          stop live conversations
  completions <shell>          print completions for bash, zsh or fish

Examples:
  segue -m tour                            a scripted walk-through, with no model
  segue "why does test/a.js fail?"         begin with a prompt
  segue --approvals sandbox "fix the test" work unasked, confined to the workspace
  segue -r                                 go on where you left off
  segue --on box -w src/app                on another machine; /move takes a conversation there
  git diff | segue -n "review this"        in a script
  segue -n "write a test" - "make it pass" one prompt after another`;

const TUI_HELP = `
Examples:
  segue-tui                    a new conversation in this directory
  segue-tui -y "fix the test"  begin with a prompt, and ask for no approval
  segue-tui -r                 the newest conversation
  segue-tui -n fix-login -m anthropic`;
