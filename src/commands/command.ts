import type { Conversation } from "../agent/conversation.ts";
import type { FileChange } from "../protocol/message.ts";
import type { Completion, Outcome, Question } from "../protocol/outcome.ts";
import type { ApprovalMode } from "../protocol/permissions.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { TurnOptions } from "../protocol/requests.ts";
import type { AllSeen } from "../protocol/seen.ts";
import type { Closing } from "../protocol/state.ts";
import type { TerminalKind, ViewInfo } from "../protocol/views.ts";

/** All that there is to know about a command, for all three interfaces. */
export interface Command {
  name: string;
  aliases?: string[];
  usage: string;
  summary: string;
  /** The command is refused during a turn, and else finds the log up to date. */
  needsIdle?: boolean;
  /** The command is refused if the `log` is not as the sender saw it, or if the `moment` of sending is long past. */
  actsOn?: "log" | "moment";
  /** The line is sent as a prompt, so an `@path` in it names a file. */
  isPrompt?: boolean;
  /** `argument` is all that follows the name, trimmed. */
  run(context: CommandContext, argument: string): Outcome | Promise<Outcome>;
  /** Candidates for the last word, `typed`; those that do not match it are left out for you. */
  complete?(conversation: Conversation, typed: string, earlier: string[]): Completion[] | Promise<Completion[]>;
}

export interface CommandContext {
  conversation: Conversation;
  host: HostControls;
  /** The view that sent the command. */
  view: CommandView;
  /** What the view showed when the command was given. */
  seen: AllSeen;
  /** For a command that begins a turn: its id, how its sender wants it run, and a way to send a prompt as it. */
  input: { id: string; turn: TurnOptions; send(text: string, mode?: ApprovalMode): Promise<void> };
  commands(): Promise<Command[]>;
}

export interface Asker {
  /** `null` when the question was dismissed, or there is no one to ask. */
  ask(question: Question, withdrawn?: AbortSignal): Promise<string | null>;
}

export interface CommandView extends Asker {
  info: ViewInfo;
  cwd: string;
  /** For a view on another machine: what `--on` takes there, to reach this one. */
  on?: string;
  interactive: boolean;
}

export interface MoveControls {
  /** Names a move that a view may now make. `asker` gets its questions. */
  offer(asker: Asker): string;
  /** Returns whether one was under way. */
  cancel(): boolean;
}

export interface HostControls {
  moves(): Promise<MoveControls>;
  /** Resolves once the lock is free. */
  close(closing: Closing): Promise<void>;
  /** `false` when no terminal is parked. `parkings` are those that the sender saw. */
  wakeTerminal(target: TerminalKind, parkings: string[]): Promise<boolean>;
}

export function say(text: string): Outcome {
  return { output: [{ kind: "text", text }] };
}

export function table(rows: string[][]): Outcome {
  return { output: [{ kind: "table", rows }] };
}

export function wrongUsage({ name, usage }: Command): Refusal {
  return new Refusal("invalid", `Usage: /${name} ${usage}`.trimEnd());
}

export function words(values: readonly string[]): Completion[] {
  return values.map((value) => ({ value }));
}

/** A count of 1 or more, or the command's usage. */
export function parseCount(command: Command, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw wrongUsage(command);
  return Number(text);
}

/** "No" is the default, so that a stray Enter does no harm. */
export async function confirm(view: Asker, text: string, yes: string, changes?: FileChange[]): Promise<boolean> {
  const choices = [
    { value: "no", key: "n", label: "No" },
    { value: "yes", key: "y", label: yes },
  ];
  return (await view.ask({ kind: "choice", text, choices, changes })) === "yes";
}

/** The outcome of a change of settings. The change itself is announced in every view when it is made. */
export function changed(madeNow: boolean): Outcome {
  return madeNow ? {} : say("This takes effect when the turn ends.");
}
