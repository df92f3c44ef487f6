export const TOOL_FORMATS = ["markdown", "xml", "tool"] as const;
export type ToolFormat = (typeof TOOL_FORMATS)[number];

/** One line of `conversation.jsonl`, with gptme's field names. Messages are never changed in place. */
export interface Message {
  /** `system`, `user` or `assistant`; a tool's result is `system`. Any other value is kept. */
  role: string;
  content: string;
  timestamp?: string;
  files?: string[];
  file_hashes?: Record<string, string>;
  pinned?: boolean;
  /** Hidden from the user; the model still gets it. */
  hide?: boolean;
  /** A status line of gptme's: the user sees it, and the model does not. */
  ui_only?: boolean;
  ephemeral_ttl?: number;
  call_id?: string;
  metadata?: Metadata;
}

export interface Usage {
  /** Not counting the tokens read from or written to the cache. */
  input_tokens?: number;
  output_tokens?: number;
  cache_read_tokens?: number;
  cache_creation_tokens?: number;
}

export interface Metadata {
  model?: string;
  usage?: Usage;
  /** In US dollars. */
  cost?: number;
  timings?: { ttft_ms?: number; gen_ms?: number };
  tool?: string;
  prompt_generation?: string;
  error?: boolean | string;
  error_class?: string;
  exit_code?: number;
  segue?: SegueMetadata;
}

/** What gptme has no place for. It keeps unknown keys under `metadata`. */
export interface SegueMetadata {
  /** A prompt's id is given by its view, so that a resend counts once. */
  id?: string;
  /** On a prompt: what was added for the files that it names. `from` and `to` are offsets in the content. */
  mentioned?: { from: number; to: number; images: string[]; leftOut?: string[] };
  /** On a prompt or a result: a hash of each file whose content the model now knows, by its real path. */
  saw?: Record<string, string>;
  /** On a result: a hash of each instruction file that came with it, by its name. */
  instructions?: Record<string, string>;
  /** On the opening message: Segue wrote it, and sends a current one in its place. */
  prompt?: boolean;
  /** On a reply: the format that its calls are written in. */
  format?: ToolFormat;
  /** On a reply: its real calls, by id if native and else by tool. Other call-shaped text is prose. */
  calls?: string[];
  /** On a reply: why it is incomplete. None of its calls ran. */
  cut?: "interrupted" | "failed" | "crashed";
  /** On a reply: it ended a turn in plan mode. */
  plan?: "proposed" | "edited";
  /** On a reply: signatures and the like, exactly as the provider gave them. Only `models/` reads it. */
  provider?: unknown;
  /** On a tool's result. */
  result?: ResultFacts;
  /** On a summary: it stands in for the earlier messages, except the last `kept` of them. */
  compaction?: { kept: number };
}

export interface ResultFacts {
  /** The id of the call that this answers. */
  call?: string;
  status: "ok" | "failed" | "declined" | "interrupted" | "unknown";
  /** What follows the tool's name in its one-line row, such as `math.js +1 -1`. */
  summary?: string;
  /** A unified diff of what the call changed. */
  diff?: string;
  change?: ChangeCounts;
  exitCode?: number;
  /** The stretches of the content that are the call's output, as offsets. The rest is for the model alone. */
  shown?: [from: number, to: number][];
  ms?: number;
  /** The user ran it, with `!command`; no reply holds its call. */
  byUser?: boolean;
  /** The whole todo list, as this call left it. */
  todos?: readonly Todo[];
  subagent?: SubagentFacts;
}

/** In tokens and US dollars. The cost is `null` when no price is known. */
export interface Spent {
  input: number;
  output: number;
  cached: number;
  cost: number | null;
}

/** The conversation that a call handed its task to. */
export interface SubagentFacts {
  id: string;
  /** What the model called it. */
  name?: string;
  /** For this call alone, with the subagent's own subagents. */
  spent: Spent;
}

export const TODO_STATES = ["pending", "in_progress", "completed", "paused"] as const;

export interface Todo {
  id: number;
  text: string;
  state: (typeof TODO_STATES)[number];
}

export type ToolCall =
  | { form: "native"; tool: string; id: string; input: unknown }
  | { form: "text"; tool: string; argument: string; body: string };

export interface ChangeCounts {
  path: string;
  added: number;
  removed: number;
}

export interface FileChange extends ChangeCounts {
  /** A unified diff from before the agent changed the file to after. */
  diff: string;
  canTakeBack?: boolean;
}

/** A prompt as it was typed, without the text of the files that it names. */
export function typedText({ content, metadata }: Message): string {
  const { from = 0, to = 0 } = metadata?.segue?.mentioned ?? {};
  // Another program may have changed the content since.
  const isIntact = content.startsWith("\n\n````", from) && content.slice(from, to).trimEnd().endsWith("````");
  return isIntact ? content.slice(0, from) + content.slice(to) : content;
}
