import type { Model } from "../models/model.ts";
import { splitMessage } from "../protocol/calls/split.ts";
import type { Message } from "../protocol/message.ts";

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
    await model.generate({ messages, tools: [], format: "markdown", stream, folder, retries, aside: true }, {}, signal)
  ).message;
}

/** A reply without its reasoning. */
export function answerText(reply: Message): string {
  const segments = splitMessage(reply, { toolFormat: "markdown", tools: [] });
  return segments
    .flatMap((segment) => (segment.kind === "text" ? [segment.text] : []))
    .join("\n")
    .trim();
}
