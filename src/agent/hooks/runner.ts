import { join } from "node:path";
import picomatch from "picomatch";
import type { Hook, HookEvent } from "../../config/hooks.ts";
import { pathOutside } from "../../config/programs.ts";
import { type ApprovalMode, isConfined } from "../../protocol/permissions.ts";
import { messageOf } from "../../protocol/refusal.ts";
import { modeOf } from "../../protocol/state.ts";
import { visible } from "../../protocol/visible.ts";
import { Capture } from "../../tools/capture.ts";
import { startUnconfined } from "../../tools/guard.ts";
import { deadline } from "../../tools/shell/deadline.ts";
import { withoutColours } from "../../tools/shell/live.ts";
import { endOf, oneLine } from "../../tools/text.ts";
import type { Basics } from "../basics.ts";
import type { Changes } from "../changes/changes.ts";
import type { Workspace } from "../workspace.ts";
import { type HookProcess, runProcess } from "./process.ts";

export interface HookParts extends Basics {
  readonly workspace: Workspace;
  readonly changes: Changes;
}

/** What a hook is told, beyond the event's name and the conversation. */
export type Facts = { file?: string } & Record<string, unknown>;

const OBJECTS = 2;
const KEPT_STDERR = { head: 2000, tail: 6000 };
const CHARACTERS_IN_A_WARNING = 500;
const SLOW_MS = 2000;

export function isNamed(tool: string, pattern: string): boolean {
  return pattern !== "" && picomatch.isMatch(tool, pattern, { nocase: true });
}

export function titleOf({ on, command }: Hook): string {
  return `The ${on} hook \`${oneLine(command)}\``;
}

/** Runs a host's hooks, and tells the user of each that is skipped, slow or broken. */
export class HookRunner {
  readonly #parts: HookParts;
  readonly #started = new Set<string>();
  readonly #toldEver = new Set<string>();
  readonly #toldThisTurn = new Set<string>();
  /** A script's mode ends with its turn, and what it wrote in the sandbox must not run outside as the session ends. */
  #lastMode: ApprovalMode = "ask";

  constructor(parts: HookParts) {
    this.#parts = parts;
  }

  hooksFor(event: HookEvent): Hook[] {
    const { lineage, config } = this.#parts;
    return (lineage?.rights ?? config.current).hooks.filter(({ on }) => on === event);
  }

  /** Each `session.start` script runs once in a workspace, also one that was trusted only after the first turn. */
  async beginTurn(signal: AbortSignal): Promise<void> {
    const { journal, workspace } = this.#parts;
    this.#lastMode = modeOf(journal.state);
    this.#toldThisTurn.clear();
    this.#tellOfIdleHooks();
    for (const hook of this.hooksFor("session.start")) {
      const key = JSON.stringify([workspace.path, hook.owner, hook.command]);
      if (signal.aborted || this.#started.has(key)) continue;
      this.#started.add(key);
      await this.run(hook, {}, signal);
    }
  }

  async endSession(): Promise<void> {
    const now = modeOf(this.#parts.journal.state);
    const { signal } = new AbortController();
    for (const hook of this.hooksFor("session.end"))
      await this.run(hook, {}, signal, isConfined(now) ? now : this.#lastMode);
  }

  /** Gives the hook's standard error if it objects, and else `null`. Never rejects: any other failure is a warning. */
  async run(hook: Hook, facts: Facts, signal: AbortSignal, mode?: ApprovalMode): Promise<string | null> {
    if (signal.aborted) return null;
    const { journal, changes } = this.#parts;
    const stderr = new Capture(join(journal.store.folder, "tool-outputs"), KEPT_STDERR);
    const slow = setTimeout(
      () => this.#tell(this.#toldThisTurn, "info", `${titleOf(hook)} is running, for at most ${hook.timeout} s.`),
      SLOW_MS,
    );
    try {
      const code = await changes.around({}, () => this.#execute(hook, facts, stderr, signal, mode));
      if (code === 0 || signal.aborted) return null;
      const said = withoutColours(stderr.text()).trim();
      if (code === OBJECTS && !hook.on.startsWith("session.")) return said;
      const what = code === null ? `was ended at its timeout of ${hook.timeout} s` : `failed with exit code ${code}`;
      this.#warn(hook, said === "" ? `${what}.` : `${what}:\n${endOf(said, CHARACTERS_IN_A_WARNING)}`);
    } catch (error) {
      this.#warn(hook, `could not run: ${messageOf(error)}`);
    } finally {
      clearTimeout(slow);
      stderr.end();
    }
    return null;
  }

  async #execute(
    hook: Hook,
    facts: Facts,
    stderr: Capture,
    signal: AbortSignal,
    mode?: ApprovalMode,
  ): Promise<number | null> {
    const { journal, workspace } = this.#parts;
    const { confinement, env } = await workspace.toolbox.surroundings(mode);
    const sandbox = hook.owner === "project" ? await confinement?.running() : undefined;
    // A program in the workspace may have been put there by confined work, under the name of one that the user trusts.
    const outside = confinement ? { ...env, PATH: pathOutside(workspace.path, env) } : env;
    const variables = {
      ...(sandbox ? (await sandbox.environment).env : outside),
      GPTME_HOOK_EVENT: hook.on,
      GPTME_LOGDIR: journal.store.folder,
      GPTME_WORKSPACE: workspace.path,
      GPTME_MODEL: journal.state.settings.model ?? "",
      SEGUE_FILE: facts.file ?? "",
    };
    const { stop, cancel } = deadline(hook.timeout, signal);
    const launch: HookProcess = {
      command: hook.command,
      cwd: workspace.path,
      env: variables,
      input: JSON.stringify({ event: hook.on, conversation: journal.state.id, workspace: workspace.path, ...facts }),
      stop,
      onStderr: (bytes) => stderr.write(bytes),
    };
    const running =
      confinement && sandbox
        ? confinement.during(() => runProcess(sandbox.start, launch))
        : runProcess(startUnconfined, launch);
    return running.finally(cancel);
  }

  /** A guard that never runs must not pass for one that holds. */
  #tellOfIdleHooks(): void {
    const { config, journal, workspace } = this.#parts;
    const { hooks, project } = config.current;
    const isTold = (line: string): boolean => journal.state.notices.some(({ text }) => text.includes(line));
    if (project.skippedHooks.length > 0) {
      const lines = project.skippedHooks.map((line) => `  - ${line}`);
      const text = ["Skipped these untrusted hooks (/trust reviews them):", ...lines].join("\n");
      if (lines.every(isTold)) this.#toldEver.add(text);
      this.#tell(this.#toldEver, "warning", text);
    }
    const known = workspace.toolbox.builtin.map(({ name }) => name);
    for (const hook of hooks) {
      // Which MCP servers there are differs from one project to the next.
      const unknown = hook.tools?.filter(
        (name) => !/^mcp__|\*/.test(name) && !known.some((tool) => isNamed(tool, name)),
      );
      if (!unknown?.length) continue;
      const text = `${titleOf(hook)} is for ${unknown.join(", ")}, but the tools are: ${known.join(", ")}.`;
      this.#tell(this.#toldEver, "warning", text);
    }
  }

  #warn(hook: Hook, what: string): void {
    const text = `${titleOf(hook)} ${what}`;
    this.#tell(this.#toldThisTurn, "warning", text);
    // By then there may be no view.
    if (hook.on === "session.end") console.error(visible(text));
  }

  #tell(told: Set<string>, level: "info" | "warning", text: string): void {
    if (!told.has(text)) this.#parts.journal.notice(level, text);
    told.add(text);
  }
}
