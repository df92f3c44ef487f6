import type { Model } from "../models/model.ts";
import { splitMessage } from "../protocol/calls/split.ts";
import type { Message } from "../protocol/message.ts";
import { Refusal } from "../protocol/refusal.ts";

const TRIAL_MS = 60_000;

export interface Aside {
  instructions: string;
  text: string;
  stream?: boolean;
  retries?: number;
}

/** One request that is no part of the conversation, with no tools. */
export async function askAside(
  model: Model,
  folder: string,
  aside: Aside,
  signal: AbortSignal,
): Promise<Message | null> {
  const { instructions, text, stream = false, retries } = aside;
  const messages = [
    { role: "system", content: instructions },
    { role: "user", content: text },
  ];
  return (
    await model.generate(
      { messages, tools: [], format: "markdown", stream, folder, retries, aside: "alone" },
      {},
      signal,
    )
  ).message;
}

/** Throws unless the model answers, or `stop` ends the wait. */
export async function tryModel(model: Model, folder: string, stop?: AbortSignal): Promise<void> {
  const late = AbortSignal.timeout(TRIAL_MS);
  const trial = { instructions: "This is a connection test.", text: "Say OK.", retries: 0 };
  await askAside(model, folder, trial, stop ? AbortSignal.any([late, stop]) : late);
  if (late.aborted) throw new Refusal("unavailable", `${model.id} did not answer within ${TRIAL_MS / 1000} seconds.`);
}

/** A reply without its reasoning. */
export function answerText(reply: Message): string {
  const segments = splitMessage(reply, { toolFormat: "markdown", tools: [] });
  return segments
    .flatMap((segment) => (segment.kind === "text" ? [segment.text] : []))
    .join("\n")
    .trim();
}
