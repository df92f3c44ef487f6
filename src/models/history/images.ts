import type { Target } from "../wires/wire.ts";
import { leftOut } from "./files.ts";
import type { Image, Optional, Prompt } from "./prompt.ts";

/** Claude's limits on one image, by whatever road. A request with more than `few` images has a lower one. */
const CLAUDE = { base64: 5 * 2 ** 20, side: 8000, few: 20, sideOfMany: 2000 };
/** After this many refusals in one step, no image is sent. */
const MOST_GUESSES = 5;

export function imagesIn({ messages }: Prompt): Image[] {
  return messages.flatMap((message) =>
    message.role === "user" ? message.parts.filter((part) => part.kind === "image") : [],
  );
}

/** Puts a line in the place of each image that the model would refuse, or has. The others stay. */
export function withImagesThatFit(prompt: Prompt, { name, wire }: Target): Prompt {
  const faults = new Map<Image, string>();
  const images = imagesIn(prompt);
  const leave = (isUnfit: (image: Image) => boolean, why: string): void => {
    for (const image of images) if (!faults.has(image) && isUnfit(image)) faults.set(image, why);
  };
  leave(({ id }) => prompt.without.includes(`image:${id}`), "the provider refused it");
  if (wire.name === "anthropic" || name.includes("claude")) {
    leave(({ base64 }) => base64.length > CLAUDE.base64, "it is too large to send whole");
    leave(({ side }) => side > CLAUDE.side, `it is over ${CLAUDE.side} pixels on a side`);
    const isMany = images.length - faults.size > CLAUDE.few;
    const why = `among more than ${CLAUDE.few} images, none may be over ${CLAUDE.sideOfMany} pixels on a side`;
    leave(({ side }) => isMany && side > CLAUDE.sideOfMany, why);
  }
  if (faults.size === 0) return prompt;
  const messages = prompt.messages.map((message) => {
    if (message.role !== "user") return message;
    const parts = message.parts.map((part) =>
      part.kind === "image" && faults.has(part) ? leftOut(part.file, `${faults.get(part)}`) : part,
    );
    return { ...message, parts };
  });
  return { ...prompt, messages };
}

/** What to leave out after a provider's complaint about images, which seldom says which one it means. */
export function suspectImages(prompt: Prompt, complaint: string, guesses: number): Optional[] {
  const images = imagesIn(prompt);
  if (images.length === 0) return [];
  const suspects = guesses < MOST_GUESSES ? suspectsOf(images, complaint) : [];
  return suspects.length > 0 ? suspects.map(({ id }) => `image:${id}` as const) : ["images"];
}

/** None if the model takes no image at all. */
function suspectsOf(images: Image[], complaint: string): Image[] {
  const largest = (size: (image: Image) => number): Image[] => images.toSorted((a, b) => size(b) - size(a)).slice(0, 1);
  const pixels = Number(/(\d+) ?(pixels|px)/i.exec(complaint)?.[1]);
  if (images.some(({ side }) => side > pixels)) return images.filter(({ side }) => side > pixels);
  if (/dimension|pixel|resolution/i.test(complaint)) return largest(({ side }) => side);
  if (/too many|at most [1-9]/i.test(complaint)) return images.slice(0, 1);
  if (/too[ _](large|big)|exceed/i.test(complaint)) return largest(({ base64 }) => base64.length);
  // The earlier images have been taken before.
  return /process|pars|decod|corrupt|invalid[ _]image|valid image|unsupported[ _]image/i.test(complaint)
    ? images.slice(-1)
    : [];
}
