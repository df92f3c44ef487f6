import * as z from "zod/mini";
import { type FileChange, type Message, TOOL_FORMATS } from "./message.ts";
import { moveStep } from "./moves.ts";
import type { Completions, NamedFile, Outcome, Question } from "./outcome.ts";
import { APPROVAL_MODES, type ApprovalMode } from "./permissions.ts";
import { PRESENCE_SIGNS } from "./presence.ts";
import type { RefusalKind } from "./refusal.ts";
import { allSeen, logSeen, queuedSeen } from "./seen-schemas.ts";
import { type Activity, EFFORTS, type EndedTurn, type History } from "./state.ts";
import { type Frame, LARGEST_SIZE, MOST_TYPED } from "./terminal/frame.ts";
import { ABILITIES, NEEDS, type TerminalKind, VIEW_KINDS, type ViewInfo } from "./views.ts";

const text = z.string();
const texts = z.array(text);
const index = z.int().check(z.minimum(0));
const dollars = z.number().check(z.positive());
const table = z.record(text, z.unknown());
/** Asks the user whether to take back, too, what the agent changed after that point. */
const offerFiles = z.optional(z.boolean());
const nothing = z.object({});
const kin = z.object({ parent: text, readOnly: z.optional(z.boolean()) });
const upTo = (most: number): z.ZodMiniNumber => z.int().check(z.minimum(1), z.maximum(most));
const size = z.object({ columns: upTo(LARGEST_SIZE.columns), rows: upTo(LARGEST_SIZE.rows) });

const view = z.object({
  id: text,
  kind: z.enum(VIEW_KINDS),
  can: z.array(z.enum(ABILITIES)),
  needs: z.array(z.enum(NEEDS)),
  parked: z.boolean(),
  parking: z.optional(text),
});

const lentServer = z.lazy(() =>
  z.object({
    name: text,
    command: z.optional(text),
    args: texts,
    env: z.record(text, text),
    url: z.optional(text),
    headers: z.record(text, text),
  }),
);

const message = z.lazy(() =>
  z.object({
    role: z.enum(["system", "user", "assistant"]),
    content: text,
    timestamp: z.optional(text),
    files: z.optional(texts),
  }),
);

/** Paths are absolute; the workspace may be `@log`. `tools` holds the values of `-t`, in gptme's syntax. */
const settingsChange = z.partial(
  z.object({
    model: text,
    effort: z.enum(EFFORTS),
    stream: z.boolean(),
    tools: texts,
    toolFormat: z.enum(TOOL_FORMATS),
    workspace: text,
    agentPath: text,
    allowHosts: texts,
    system: text,
    approvalMode: z.enum(APPROVAL_MODES),
    maxCost: dollars,
  }),
);

/** These hold for one turn only. A number in `autoApprove` approves that many calls. */
const turnOptions = z.partial(
  z.object({
    autoApprove: z.union([z.boolean(), index]),
    mode: z.enum(APPROVAL_MODES),
    maxCost: dollars,
    maxSteps: index,
    model: text,
    stream: z.boolean(),
    temperature: z.number(),
    maxTokens: index,
    /** A `-n` run's turn. */
    scripted: z.boolean(),
    /** For a client that can show only one call at a time. */
    oneCallAtATime: z.boolean(),
  }),
);

const approvalAnswer = z.lazy(() =>
  z.discriminatedUnion("kind", [
    /** `further` approves that many of the turn's later calls too. */
    z.object({ kind: z.literal("yes"), further: z.optional(index) }),
    /** The reply's later calls are skipped too, unless `thisOnly`. */
    z.object({ kind: z.literal("no"), reason: z.optional(text), thisOnly: z.optional(z.boolean()) }),
    z.object({ kind: z.literal("edit"), text }),
    /** The grant holds for this conversation, unless it is `forProject`. */
    z.object({ kind: z.literal("always"), forProject: z.optional(z.boolean()) }),
    /** Takes up the offer of the sandbox, for this call and from now on. */
    z.object({ kind: z.literal("sandbox") }),
  ]),
);

/** The parameters of each request that a view may send to a host. A schema takes time to make, and most go unused. */
export const requestSchemas = {
  /** The handshake. The snapshot arrives before the answer. `cwd` is a terminal's; `attempt` rises with each try. */
  "view/attach": () =>
    z.object({
      protocol: z.int(),
      build: z.number(),
      conversation: text,
      view,
      cwd: z.optional(text),
      attempt: z.optional(index),
      /** The view is on another machine, so events may be lost on the way. */
      far: z.optional(z.boolean()),
      /** What that machine calls this one. */
      on: z.optional(text),
      /** The last event that a view which needs every one has had. It gets the rest in place of a snapshot, if it can. */
      after: z.optional(z.object({ epoch: text, seq: index })),
      login: z.optional(z.object({ since: z.number(), variables: z.record(text, text) })),
      /** MCP servers that the conversation has while this view is attached. They are never saved. */
      lends: z.optional(z.array(lentServer)),
    }),
  "view/update": () => z.object({ view }),
  /** The view can show questions now: the host asks about the workspace, trust and a model, and then answers. */
  "view/greet": () => nothing,
  "view/presence": () => z.object({ sign: z.enum(PRESENCE_SIGNS) }),

  /** A prompt, a `/command` or a `!command`. A prompt's turn gets its id. `piped` is added to it, unscanned for paths. */
  "input/submit": () =>
    z.object({
      id: text,
      text,
      files: z.optional(texts),
      piped: z.optional(text),
      /** The turn whose next step the prompt is for. */
      steer: z.optional(text),
      /** The draft that the prompt was written as. */
      draft: z.optional(text),
      /** A command needs this. */
      seen: z.optional(allSeen),
      turn: z.optional(turnOptions),
    }),
  /** `text` is the input up to the cursor. */
  "input/complete": () => z.object({ text }),
  /** What a prompt with this text would attach. */
  "input/preview": () => z.object({ text }),
  /** Has the next prompt not attach a file that it names, or attach it after all. */
  "draft/leaveOut": () => z.object({ path: text, out: z.boolean() }),
  /** Answers `false`, and changes nothing, unless `base` is the draft's revision. */
  "draft/set": () => z.object({ text, id: text, revision: text, base: text }),
  "attachment/add": () => z.object({ name: text, base64: text }),

  /** Keeps a queued prompt from running until `queue/edit` or `queue/close`. */
  "queue/open": () => z.object({ prompt: queuedSeen }),
  "queue/close": () => z.object({ id: text }),
  "queue/edit": () => z.object({ prompt: queuedSeen, text }),
  "queue/drop": () => z.object({ prompt: queuedSeen }),
  /** `turn` is the turn to go into; with `null`, the prompt gets a turn of its own at once. */
  "queue/steer": () => z.object({ prompt: queuedSeen, turn: z.nullable(text) }),
  "queue/resume": () => z.object({ prompts: z.array(queuedSeen) }),
  /** Asks the model to go on from the log as it stands; with `from`, that message and those after it go first. */
  "turn/start": () =>
    z.object({
      id: text,
      from: z.optional(z.object({ message: text, seen: logSeen })),
      turn: z.optional(turnOptions),
    }),
  "turn/interrupt": () => z.object({ turn: text }),
  /** An `edit` that the tool cannot take is refused, and the approval goes on waiting. */
  "approval/answer": () => z.object({ id: text, answer: approvalAnswer }),

  "history/page": () => z.object({ before: index }),
  "history/search": () => z.object({ query: text }),
  /** Adds a message and starts no turn. */
  "message/append": () => z.object({ message }),
  /** Puts in the content as it is given. */
  "message/edit": () =>
    z.object({
      message: text,
      seen: logSeen,
      content: z.optional(text),
      files: z.optional(texts),
      truncate: z.optional(z.boolean()),
    }),
  /** Reads the text as if it were typed anew. With `rerun`, what followed goes, and the turn `id` answers it. */
  "message/retype": () => z.object({ id: text, message: text, seen: logSeen, text, rerun: z.boolean(), offerFiles }),
  "message/delete": () => z.object({ message: text, seen: logSeen }),
  "changes/list": () => nothing,

  /** Answers once the picture, `back` lines up, is another than `shown`, or with `null` after two seconds. */
  "terminal/watch": () => z.object({ terminal: text, back: index, shown: z.optional(text), size: z.optional(size) }),
  /** `keys` are as a terminal sends them, with a paste in its brackets. */
  "terminal/type": () => z.object({ terminal: text, keys: text.check(z.maxLength(MOST_TYPED)), size }),

  /** Made between turns, and announced in every view. */
  "settings/change": () => settingsChange,
  /** gptme's tables, merged into `config.toml`. It cannot widen the allowed hosts. */
  "config/patch": () => z.partial(z.object({ chat: table, env: table, mcp: table })),
  /** `after` is the last message that the copy gets. */
  "conversation/fork": () => z.object({ after: text, seen: logSeen, offerFiles }),
  "conversation/delete": () => nothing,

  /** From a parent's host. The turn `id` lasts only while that view is attached. */
  "subagent/task": () =>
    z.object({
      id: text,
      text,
      turn: turnOptions,
      kin,
      model: z.optional(text),
      workspace: z.optional(text),
    }),
  /** The parent's rights have changed. */
  "subagent/follow": () => nothing,

  /** The requests from here on need no handshake. */
  "host/ping": () => nothing,
  "host/status": () => nothing,
  /** A subagent's parent has this name now or, with none, is deleted. */
  "host/parent": () => z.object({ parent: z.optional(text) }),
  /** What the conversation may do now, for a subagent that the user has opened. */
  "host/rights": () => nothing,
  /** As `host/status`, and from then on each new status is sent as a `host/changed` notification. */
  "host/watch": () => nothing,
  "host/move": () => moveStep,
  /** `released` is refused during a turn. The lock is free once the connection ends. */
  "host/stop": () => z.object({ reason: z.enum(["stop", "released"]) }),
};

/**
 * Goes with each request of a view, beside its parameters. A request that comes again under its number gets the first
 * answer. The view waits for none below `oldest`, so the host can forget those, and refuses them if they turn up.
 */
export const ticketSchema = z.object({ ticket: z.optional(z.object({ number: index, oldest: index })) });
export type Ticket = NonNullable<z.infer<typeof ticketSchema>["ticket"]>;

export type Method = keyof typeof requestSchemas;
export type Params<M extends Method> = z.infer<ReturnType<(typeof requestSchemas)[M]>>;
export type SettingsChange = z.infer<typeof settingsChange>;
export type TurnOptions = z.infer<typeof turnOptions>;
export type LentServer = z.infer<typeof lentServer>;
export type ApprovalAnswer = z.infer<typeof approvalAnswer>;

export interface HostStatus {
  conversation: string;
  pid: number;
  activity: Activity;
  ended?: EndedTurn;
  views: ViewInfo[];
  workspace: string;
  title: string | null;
  /** How many messages the log holds. */
  messages: number;
  /** The background jobs that run. An older host does not say. */
  jobs?: number;
  /** The conversation whose subagent this is. It may be gone. */
  parent?: string;
}

interface Results {
  /** `now` is the host's clock. `questions` are those that this view is still being asked. `commands` names the built-in ones. */
  "view/attach": { now: number; questions: string[]; commands?: string[] };
  "host/ping": { now: number };
  "host/rights": object;
  "draft/set": boolean;
  "input/submit": Outcome;
  "input/complete": Completions;
  "input/preview": NamedFile[];
  /** `fault` says why the model will get only the path. */
  "attachment/add": { path: string; fault?: string };
  "history/page": History;
  /** The indices of the messages that hold the query, in any case. */
  "history/search": number[];
  "changes/list": FileChange[];
  "terminal/watch": Frame | null;
  "conversation/fork": { conversation: string };
  "host/status": HostStatus;
  "host/watch": HostStatus;
}

export type Result<M extends Method> = M extends keyof Results ? Results[M] : null;

/** What a host may ask of a view. */
export interface ViewHandlers {
  /** The signal aborts when the question no longer needs an answer. */
  ask?(question: Question, signal: AbortSignal): Promise<string | null>;
  /** To a parked terminal: take the conversation back in this interface, or throw a refusal. */
  wake?(target: TerminalKind): Promise<void>;
  /** To a parent: what its subagent asks. */
  serve?(method: string, params: unknown): unknown;
}

/** What a new worktree holds: the last commit, or the workspace as it stands, with its uncommitted edits. */
export type WorktreeStart = "commit" | "workspace";

/** What a new host is told. */
export interface HostLaunch {
  conversation: string;
  /** `new` refuses a conversation that exists, and `existing` one that does not. */
  expect?: "new" | "existing";
  /** The new host replaces one that died or restarted, and takes over that host's approval mode and shell state. */
  recovering?: boolean;
  /** Who starts the host, and so whose environment the host has. */
  source: "terminal" | "server" | "script" | "editor";
  /** The workspace of a conversation that has none. */
  cwd: string;
  settings?: SettingsChange;
  /** A new conversation works in a new git worktree, made from the workspace that it would otherwise have. */
  worktree?: WorktreeStart;
  /** The mode of a script's first turn, so that its sandbox can start while the conversation opens. */
  comingMode?: ApprovalMode;
  /** For a new conversation: a system prompt in place of Segue's own, first messages, config tables, and its parent. */
  seed?: { prompt?: string; messages?: Message[]; config?: Params<"config/patch">; kin?: z.infer<typeof kin> };
  /** Where errors go, for a process that was started before its conversation was known. */
  errorLog?: string;
}

/** Why a new host did not start. */
export interface HostStartFailure {
  kind: RefusalKind;
  message: string;
}
