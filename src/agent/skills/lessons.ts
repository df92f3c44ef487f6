import { basename, dirname } from "node:path";
import { setImmediate } from "node:timers/promises";
import { createContext, Script } from "node:vm";
import type { Message } from "../../protocol/message.ts";
import { endOf, startOf } from "../../tools/text.ts";
import type { TurnScope } from "../scope.ts";
import type { Lesson } from "./entries.ts";

/** gptme knows the lessons of a log by this heading and these lines. */
const HEADING = "# Relevant Lessons";
const PATH_LINE = /^\*Path: (.+)\*$/gm;

const RECENT_MESSAGES = 10;
const MOST_IN_A_CONVERSATION = 20;
const SCORES = { pattern: 1, name: 1.5, tool: 2 };
/** Of a longer message, the start and the end are matched. */
const LONGEST_MATCHED = 40_000;
const LONGEST_BODY = 20_000;
/** Matching stops the host for at most one slice at a time, and a step for at most all of them. */
const SLICES = { ms: 200, most: 8 };

const sliceScript = new Script("work()");
const sliceContext = createContext({});

/** Logs, for the model's next step, the lessons that the conversation has come to match. */
export async function addLessons(scope: TurnScope, lessons: Lesson[]): Promise<void> {
  const { journal, config } = scope;
  const { lookup } = config.current;
  if (/^(false|0|no|off)$/i.test(lookup("LESSONS_AUTO_INCLUDE") ?? "")) return;
  const most = Number(/^\d+$/.exec(lookup("LESSONS_MAX_SESSION") ?? "")?.[0] ?? MOST_IN_A_CONVERSATION);
  const given = givenPaths(journal.messages);
  const held = givenPaths(sinceCompaction(journal.messages));
  let room = most - given.size;
  const candidates = lessons.filter(({ path }) => !held.has(path) && (given.has(path) || room > 0));
  const added = (await bestFirst(scope, candidates)).filter(({ path }) => given.has(path) || room-- > 0);
  if (added.length === 0 || scope.signal.aborted) return;
  journal.record({ role: "system", content: [HEADING, ...added.map(written)].join("\n\n"), hide: true });
  journal.notice("info", `Lessons given to the model: ${added.map(({ title }) => title).join("; ")}`);
}

/**
 * The messages that the model had word for word at the last prompt, and the later ones. A compaction in this turn does
 * not count yet, or lessons that fill the window would be added and summed up at every step.
 */
function sinceCompaction(log: readonly Message[]): readonly Message[] {
  const prompt = log.findLastIndex(({ role }) => role === "user");
  const at = log.findLastIndex(({ metadata }, index) => index < prompt && metadata?.segue?.compaction);
  return log.slice(Math.max(0, at - (log[at]?.metadata?.segue?.compaction?.kept ?? 0)));
}

function givenPaths(log: readonly Message[]): Set<string | undefined> {
  const notes = log.filter(({ role, content }) => role === "system" && content.startsWith(HEADING));
  return new Set(notes.flatMap(({ content }) => [...content.matchAll(PATH_LINE)].map(([, path]) => path)));
}

function written({ title, path, body }: Lesson): string {
  const rest = body.length > LONGEST_BODY ? "\n\n[The lesson goes on in its file.]" : "";
  return `## ${title}\n\n*Path: ${path}*\n\n*Category: ${basename(dirname(path))}*\n\n${startOf(body, LONGEST_BODY)}${rest}`;
}

/** A pattern can take for ever, so the work runs under a time limit, and a lesson that needs a whole slice is put aside. */
async function bestFirst({ journal, workspace, signal }: TurnScope, lessons: Lesson[]): Promise<Lesson[]> {
  const { tooSlow } = workspace.library;
  const { text, tools } = subjectOf(journal.messages);
  const scoreOf = (lesson: Lesson): number =>
    tooSlow.has(lesson.patterns)
      ? 0
      : lesson.patterns.filter((pattern) => pattern.test(text)).length * SCORES.pattern +
        (lesson.named?.test(text) ? SCORES.name : 0) +
        lesson.tools.filter((tool) => tools.has(tool)).length * SCORES.tool;
  const scores: number[] = [];
  const scoreTheRest = (): void => {
    for (const lesson of lessons.slice(scores.length)) scores.push(scoreOf(lesson));
  };
  for (let slice = 0; slice < SLICES.most && !signal.aborted; slice++) {
    const first = lessons[scores.length];
    if (!first || endsInTime(scoreTheRest)) break;
    if (lessons[scores.length] === first) {
      tooSlow.add(first.patterns);
      journal.notice("warning", `${first.path} is skipped: its patterns take too long to match. Make them simpler.`);
    }
    await setImmediate();
  }
  return lessons
    .map((lesson, at) => ({ lesson, score: scores[at] ?? 0 }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ lesson }) => lesson);
}

/** A pattern that is too large for the engine throws, and so counts as too slow. */
function endsInTime(work: () => void): boolean {
  try {
    sliceContext.work = work;
    sliceScript.runInContext(sliceContext, { timeout: SLICES.ms });
    return true;
  } catch {
    return false;
  } finally {
    sliceContext.work = null;
  }
}

/** The first prompt and the recent talk; and the tools that recent replies called or tagged a fence with. */
function subjectOf(log: readonly Message[]): { text: string; tools: Set<string> } {
  const recent = log.slice(-RECENT_MESSAGES);
  const talk = new Set([
    ...[log.find(({ role }) => role === "user") ?? []].flat(),
    ...recent.filter(({ role }) => role === "user" || role === "assistant"),
  ]);
  const bounded = ({ content }: Message): string =>
    content.length > LONGEST_MATCHED
      ? `${startOf(content, LONGEST_MATCHED / 2)}\n${endOf(content, LONGEST_MATCHED / 2)}`
      : content;
  const tools = recent.flatMap(({ role, content, metadata }) =>
    role === "assistant"
      ? [...content.matchAll(/^```+([\w.-]+)/gm)].map(([, tag = ""]) => tag)
      : (metadata?.tool ?? []),
  );
  return { text: [...talk].map(bounded).join(" "), tools: new Set(tools.map((tool) => tool.toLowerCase())) };
}
