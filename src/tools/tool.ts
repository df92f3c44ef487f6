import type { JSONSchema7 } from "json-schema";
import type { Grant, Preview } from "../protocol/state.ts";

/** All that there is to know about a tool. */
export interface Tool {
  name: string;
  description: string;
  parameters: JSONSchema7;
  /** How a call is written as text: what follows the tool's name, and the body. Either may be empty. */
  example: { argument: string; body: string };
  /** Turns a call written as text into the input of a native one. */
  fromText(argument: string, body: string): unknown;
  /** Checks the input and works out what would happen, changing nothing. A refusal goes to the model as the result. */
  prepare(input: unknown): Promise<PreparedCall>;
}

export interface PreparedCall {
  /** What follows the tool's name in its one-line row. */
  summary: string;
  preview: Preview;
  /** Provably read-only and inside the workspace, so it needs no approval. */
  harmless: boolean;
  /** What "always" would grant; `null` when no grant could cover this call. */
  grant: Grant | null;
  isCoveredBy(grants: readonly Grant[]): boolean;
  /** The text that the user may edit at the approval, and the input that results. */
  editable: { text: string; input(edited: string): unknown };
  /** Does it. An interrupt resolves, with the output so far. */
  run(run: ToolRun): Promise<ToolResult>;
}

export interface ToolRun {
  signal: AbortSignal;
  /** Live output for the views: valid text, capped in rate at its source. */
  output(text: string): void;
}

export interface ToolResult {
  status: "ok" | "failed" | "interrupted";
  /** What the model is told. */
  content: string;
  summary?: string;
  diff?: string;
  /** Images for the model to see. */
  files?: string[];
}
