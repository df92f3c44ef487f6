import type { JSONSchema7 } from "json-schema";
import type * as z from "zod/mini";
import type { Environment } from "../config/places.ts";
import type { ResultFacts, Todo } from "../protocol/message.ts";
import type { Grant } from "../protocol/permissions.ts";
import type { Preview } from "../protocol/state.ts";
import type { Originals } from "./files/originals.ts";
import { type InputSchema, jsonSchemaOf, parseInput } from "./input.ts";
import type { Limits } from "./limits.ts";
import type { PythonSession } from "./python/session.ts";
import type { Confinement } from "./sandbox/confinement.ts";
import type { ShellSession } from "./shell/session.ts";
import type { Terminals } from "./tmux/terminals.ts";

/** What a tool works with. */
export interface ToolContext {
  workspace: string;
  home: string;
  env: Environment;
  /** The folder of the built programs. */
  programs: string;
  /** The folder for long output. */
  outputs: () => string;
  /** Relative paths follow this shell's `cd`. */
  shell: ShellSession;
  python: PythonSession;
  terminals: Terminals;
  /** In seconds; 0 means none. */
  shellTimeout?: number;
  originals: Originals;
  limits: Limits;
  todos(): readonly Todo[];
  /** What confines the tools now, if anything does. */
  confinement(): Confinement | null;
  /** The call is the user's own, so neither the sandbox nor a rule holds for it. */
  byUser?: boolean;
}

interface Description {
  name: string;
  description: string;
  /** No call of this tool changes anything, so several can run side by side. */
  readOnly?: boolean;
  /** This many neighbouring calls of this tool run side by side, whatever they change. */
  sideBySide?: number;
  /** How a call is written as text: what follows the tool's name, and the body. Either may be empty. */
  example: { argument: string; body: string };
  /** Turns a call written as text into the input of a native one. */
  fromText(argument: string, body: string): unknown;
}

/** All that there is to know about one of Segue's own tools. */
export interface ToolSpec<Schema extends InputSchema = InputSchema> extends Description {
  /** Gives the JSON Schema that the model sees, the check of each call, and the type of `prepare`'s input. */
  input: Schema;
  /** What this machine lacks for the tool, which is then not offered. It is asked often, so it must be quick. */
  unavailable?(context: ToolContext): string | null;
  /** Works out what would happen, changing nothing. A refusal goes to the model as the result. */
  prepare(input: z.output<Schema>, context: ToolContext): PreparedCall | Promise<PreparedCall>;
}

/** A tool as the agent calls it: one of Segue's own in a workspace, or an MCP server's. */
export interface Tool extends Description {
  readonly parameters: JSONSchema7;
  unavailable?(): string | null;
  prepare(input: unknown): Promise<PreparedCall>;
}

export function defineTool<Schema extends InputSchema>(spec: ToolSpec<Schema>): ToolSpec<Schema> {
  return spec;
}

/** `settle` brings the context in line with the approval mode. */
export function bindTool(
  { input: schema, prepare, unavailable, ...description }: ToolSpec,
  context: ToolContext,
  settle: () => Promise<void>,
): Tool {
  let parameters: JSONSchema7 | undefined;
  return {
    ...description,
    unavailable: () => unavailable?.(context) ?? null,
    get parameters() {
      parameters ??= jsonSchemaOf(schema);
      return parameters;
    },
    async prepare(input) {
      const parsed = parseInput(description.name, schema, input);
      await settle();
      return prepare(parsed, context);
    },
  };
}

export interface PreparedCall {
  /** What follows the tool's name in its one-line row. */
  summary: string;
  preview: Preview;
  /** Provably read-only and inside the workspace, so it needs no approval. */
  harmless: boolean;
  /** The sandbox's limits hold for all that the call does, so it needs no approval. */
  confined?: boolean;
  /** Replaces the usual heading of an approval. */
  question?: string;
  /** What "always" would grant; `null` when no grant could cover this call. */
  grant: Grant | null;
  isCoveredBy(grants: readonly Grant[]): boolean;
  /** The text that the user may edit at the approval, and the input that results. */
  editable: { text: string; input(edited: string): unknown };
  /** The file that the call would replace whole, with its fingerprint as it is now. */
  replaces?: { place: string; hash: string };
  effect?: Effect;
  /** Carries the call out. An interrupt resolves, with the output so far. */
  run(run: ToolRun): Promise<ToolResult>;
}

/** What is known of a call that may change files. */
export interface Effect {
  /** The real place that a file tool writes to. */
  writes?: string;
  command?: { text: string; cwd: string };
  /** The user can take the work over while the call runs, and what changes from then on is theirs. */
  givesWay?: boolean;
}

export interface ToolRun {
  /** A snapshot has the file that the call writes. */
  covered?: boolean;
  signal: AbortSignal;
  /** Live output for the views: valid text, capped in rate at its source. */
  output(text: string): void;
  /** Has a subagent do the call's work. */
  delegate(order: SubagentOrder): Promise<ToolResult>;
}

export interface SubagentOrder {
  task: string;
  name?: string;
  model?: string;
  readOnly: boolean;
  worktree: boolean;
}

export interface ToolResult
  extends Pick<ResultFacts, "summary" | "diff" | "change" | "exitCode" | "shown" | "todos" | "subagent"> {
  status: "ok" | "failed" | "interrupted";
  /** What the model is told. */
  content: string;
  /** Images for the model to see. */
  files?: string[];
  touched?: Touch[];
}

/** A file or folder that a call worked on. */
export interface Touch {
  place: string;
  /** The file's fingerprint after the call, if the model may now be taken to know its content. */
  hash?: string;
  /** Set when the call showed only a part. The model knows the whole only if this was the fingerprint that it knew, or it knew none. */
  partOf?: string;
}
