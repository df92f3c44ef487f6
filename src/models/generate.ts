import { setTimeout as delay } from "node:timers/promises";
import { type Diagnosis, diagnose } from "./diagnose.ts";
import { ProviderError } from "./failure.ts";
import { buildPrompt } from "./history/build.ts";
import type { Optional, Prompt } from "./history/prompt.ts";
import { exchange } from "./http.ts";
import { ModelFailure, type ModelReply, type ModelRequest, type ReplyProgress } from "./model.ts";
import { cutReply, finishedReply } from "./reply/finish.ts";
import { ReplySoFar } from "./reply/so-far.ts";
import type { Target } from "./wires/wire.ts";

/** The waits double from the first, and come to 15.5 s at most. */
const RETRIES = 5;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 10 * 60_000;
/** A model may reason, or read a long prompt, for minutes before it says anything. */
const SILENCE_SECONDS = { stream: 300, whole: 900 };

/** Asks for one reply, and again while another try may work. */
export async function generate(
  target: Target,
  request: ModelRequest,
  progress: ReplyProgress,
  signal: AbortSignal,
): Promise<ModelReply> {
  const refused: Optional[] = [];
  /** The latest try that had anything to show. */
  let shown: ReplySoFar | undefined;
  const interrupted = (): ModelReply => ({ message: shown ? cutReply(shown, target, "interrupted") : null, calls: [] });

  for (let retries = 0; !signal.aborted; progress.restarted?.()) {
    const prompt = buildPrompt(request, target, refused);
    const reply = new ReplySoFar(request, progress);
    const trouble = await tryOnce(target, request, prompt, reply, signal);
    if (reply.text !== "" || reply.reasoning !== "") shown = reply;
    if (signal.aborted) break;
    if (!trouble) {
      return finishedReply(reply, target, {
        wire: target.wire.name,
        refused: refused.length > 0 ? refused : undefined,
      });
    }
    if (trouble.objectsTo && holds(prompt, trouble.objectsTo)) {
      refused.push(trouble.objectsTo);
      continue;
    }

    const waitMs = trouble.waitMs ?? FIRST_WAIT_MS * 2 ** retries * (1 - Math.random() / 4);
    if (!trouble.passing || retries >= (request.retries ?? RETRIES) || waitMs > LONGEST_WAIT_MS) {
      const tries = retries > 0 && trouble.passing ? `Tried ${retries + 1} times.` : "";
      const until = waitMs > LONGEST_WAIT_MS ? `It asks for a wait of ${Math.ceil(waitMs / 60_000)} minutes.` : "";
      const message = [trouble.cause, tries, until, trouble.advice].filter(Boolean).join(" ");
      throw new ModelFailure(trouble.kind, message, shown && cutReply(shown, target, "failed"), trouble.window);
    }
    progress.waiting?.({ at: Date.now() + Math.ceil(waitMs), attempt: ++retries, reason: trouble.cause });
    await delay(waitMs, undefined, { signal }).catch(() => {});
    if (signal.aborted) break;
  }
  return interrupted();
}

/** Fills `reply`, and says what went wrong unless it came to a real end. */
async function tryOnce(
  target: Target,
  request: ModelRequest,
  prompt: Prompt,
  reply: ReplySoFar,
  signal: AbortSignal,
): Promise<Diagnosis | null> {
  const { wire, endpoint, silence = SILENCE_SECONDS[request.stream ? "stream" : "whole"] } = target;
  const body = wire.body(prompt, request, target);
  const outgoing = { path: wire.path, headers: wire.headers(endpoint.key), body, silenceMs: silence * 1000 };
  const isComplete = (): boolean => reply.overran || reply.ending !== undefined;
  const error = await exchange(endpoint, outgoing, { ...wire.reader(reply), isComplete }, signal).then(
    () => new ProviderError({ fault: "cut" }),
    (thrown: unknown) => thrown,
  );
  reply.close();
  if (isComplete()) return null;
  if (error instanceof ProviderError) return diagnose(error.trouble, target);
  if (error instanceof ModelFailure) return { kind: error.kind, cause: error.message, advice: "" };
  throw error;
}

function holds({ messages, without }: Prompt, what: Optional): boolean {
  if (what === "summaries" || what === "usage") return !without.includes(what);
  const wanted = what === "images" ? "image" : "kept";
  return messages.some(({ parts }) => parts.some(({ kind }) => kind === wanted));
}
