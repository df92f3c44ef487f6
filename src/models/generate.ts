import { setTimeout as delay } from "node:timers/promises";
import { pauseIfLong } from "../store/steps.ts";
import { type Diagnosis, diagnose } from "./diagnose.ts";
import { ProviderError } from "./failure.ts";
import { buildPrompt, refusedIn } from "./history/build.ts";
import { suspectImages } from "./history/images.ts";
import type { Optional, Prompt } from "./history/prompt.ts";
import { exchange } from "./http.ts";
import { ModelFailure, type ModelReply, type ModelRequest, type ReplyProgress } from "./model.ts";
import { cutReply, finishedReply } from "./reply/finish.ts";
import { ReplySoFar } from "./reply/so-far.ts";
import { cacheKey, type Target } from "./wires/wire.ts";

/** The waits double from the first, and come to 15.5 s at most. */
const RETRIES = 5;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 10 * 60_000;
/** A model may reason, or read a long prompt, for minutes before it says anything. */
const SILENCE_SECONDS = { stream: 300, whole: 900 };
const STALL_SECONDS = 900;
/** The second try is the same as the first, which keeps the cache. The last has a reminder at its end. */
const MOST_EMPTY_REPLIES = 3;
const REMINDER = {
  role: "system",
  content: "Your reply was empty. Go on: make a well-formed call, or answer the user.",
};

/** Asks for one reply, and again while another try may work. */
export async function generate(
  first: Target,
  request: ModelRequest,
  progress: ReplyProgress,
  signal: AbortSignal,
): Promise<ModelReply> {
  const other = first.otherWire && { ...first, wire: first.otherWire, otherWire: undefined };
  let target = other && refusedIn(request.messages, other).includes("api") ? other : first;
  const refused: Optional[] = [];
  /** The latest try that had anything to show. */
  let shown: ReplySoFar | undefined;
  // A server that has never answered is more likely misnamed or off than away for a moment.
  let hasAnswered = request.messages.some(({ metadata }) => metadata?.model === first.id);
  let [empties, objections] = [0, 0];

  for (let retries = 0; !signal.aborted; progress.restarted?.()) {
    const messages = empties === MOST_EMPTY_REPLIES - 1 ? [...request.messages, REMINDER] : request.messages;
    const prompt = buildPrompt({ ...request, messages }, target, refused);
    const reply = new ReplySoFar(request, progress);
    const trouble = await tryOnce(target, request, prompt, reply, signal);
    if (reply.text !== "" || reply.reasoning !== "") shown = reply;
    if (signal.aborted) break;
    if (!trouble) {
      // The reply is whole, so an interrupt from here on only keeps its calls from running.
      await pauseIfLong(reply.calls.at(-1)?.json);
      return finishedReply(reply, target, {
        wire: target.wire.name,
        refused: refused.length > 0 ? refused : undefined,
      });
    }
    hasAnswered ||= trouble.kind !== "unreachable";
    const dropped = whatToDrop(trouble, prompt, target, objections++);
    refused.push(...dropped);
    if (other && dropped.includes("api")) target = other;
    if (dropped.length > 0) continue;

    if (trouble.empty) empties++;
    const mayWork = trouble.passing && hasAnswered && empties < MOST_EMPTY_REPLIES;
    const waitMs = trouble.waitMs ?? FIRST_WAIT_MS * 2 ** retries * (1 - Math.random() / 4);
    if (!mayWork || retries >= (request.retries ?? RETRIES) || waitMs > LONGEST_WAIT_MS) {
      const tries = retries > 0 && trouble.passing ? `Tried ${retries + 1} times.` : "";
      const until = waitMs > LONGEST_WAIT_MS ? `It asks for a wait of ${Math.ceil(waitMs / 60_000)} minutes.` : "";
      const message = [trouble.cause, tries, until, trouble.advice].filter(Boolean).join(" ");
      throw new ModelFailure(trouble.kind, message, shown && cutReply(shown, target, "failed"), trouble.window);
    }
    progress.waiting?.({ at: Date.now() + Math.ceil(waitMs), attempt: ++retries, reason: trouble.cause });
    await delay(waitMs, undefined, { signal }).catch(() => {});
    if (signal.aborted) break;
  }
  return { message: shown ? cutReply(shown, target, "interrupted") : null, calls: [] };
}

/** Fills `reply`, and says what went wrong unless it came to a real end. */
async function tryOnce(
  target: Target,
  request: ModelRequest,
  prompt: Prompt,
  reply: ReplySoFar,
  signal: AbortSignal,
): Promise<Diagnosis | null> {
  const { wire, endpoint, silence, conversationHeader } = target;
  const conversation = cacheKey(request);
  const outgoing = {
    path: wire.path,
    headers: { ...wire.headers, ...(conversationHeader && conversation && { [conversationHeader]: conversation }) },
    body: wire.body(prompt, request, target),
    silenceMs: (silence ?? SILENCE_SECONDS[request.stream ? "stream" : "whole"]) * 1000,
    stallMs: (silence ?? STALL_SECONDS) * 1000,
  };
  const isComplete = (): boolean => reply.overran || reply.ending !== undefined;
  const listener = { ...wire.reader(reply), isComplete, size: () => reply.size };
  const error = await exchange(endpoint, outgoing, listener, signal).then(
    () => new ProviderError({ fault: "cut" }),
    (thrown: unknown) => thrown,
  );
  reply.close();
  // Whoever asks an aside has a way to do without its answer.
  if (isComplete() && (!reply.isEmpty || request.aside)) return null;
  if (isComplete()) return diagnose({ fault: reply.ending === "limit" ? "spent" : "empty" }, target);
  if (error instanceof ProviderError) return diagnose(error.trouble, target);
  if (error instanceof ModelFailure) return { kind: error.kind, cause: error.message, advice: "" };
  throw error;
}

/** What the provider has objected to, if the request has it and can do without. */
function whatToDrop({ objectsTo, cause }: Diagnosis, prompt: Prompt, target: Target, earlier: number): Optional[] {
  switch (objectsTo) {
    case undefined:
      return [];
    case "images":
      return suspectImages(prompt, cause, earlier);
    case "api":
      return target.otherWire ? [objectsTo] : [];
    case "reasoning":
      return prompt.messages.some(({ parts }) => parts.some(({ kind }) => kind === "kept")) ? [objectsTo] : [];
    default:
      return prompt.without.includes(objectsTo) ? [] : [objectsTo];
  }
}
