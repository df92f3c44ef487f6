import { abbreviateHome } from "../config/places.ts";
import type { Site } from "../config/site.ts";
import { fenced } from "../protocol/fence.ts";
import type { Message } from "../protocol/message.ts";
import { isCommand, shellCommandOf } from "../protocol/outcome.ts";
import { Refusal } from "../protocol/refusal.ts";
import type { QueuedPrompt } from "../protocol/state.ts";
import type { Journal } from "./journal.ts";
import { attachMentioned, contentOfFile } from "./prompt/mentions.ts";
import { nameFrom } from "./prompt/system.ts";
import type { Workspace } from "./workspace.ts";

/** The parts of a conversation that reading a prompt takes. */
interface Reader {
  site: Site;
  journal: Journal;
  workspace: Workspace;
}

const PIPED_BLOCK = /^`{4,}stdin$/m;

/** Piped text joins the prompt in gptme's form, inside a fence that it cannot close. */
export function withPiped(text: string, piped: string | undefined): string {
  return piped === undefined ? text : `${text}${text ? "\n\n" : ""}${fenced("stdin", piped, 4)}`;
}

/** Something that the user asked of the model. */
export function isPrompt({ role, content }: Message): boolean {
  return role === "user" && shellCommandOf(content) === null;
}

/**
 * An edit cannot turn a prompt into a command, which acts at once and has no place in the log or the queue. A prompt
 * that was the `/NAME` of a skill or of the user's own command may stay so.
 */
export function requireNoCommand(text: string, old: string): void {
  const firstWord = (each: string): string | undefined => /\S+/.exec(each)?.[0];
  if (!isCommand(text) || firstWord(text) === firstWord(old)) return;
  throw new Refusal("invalid", "A prompt cannot be edited into a /command. Cancel the edit, and type the command.");
}

export function requireBareShellCommand(text: string, files: string[] | undefined, piped?: string): void {
  if (shellCommandOf(text) === null || (piped === undefined && !files?.length)) return;
  throw new Refusal("invalid", "A !command takes no piped input or attachment. Send it with a prompt.");
}

/** A prompt as the log keeps it. Paths in what was typed are attached; those in piped text never are. */
export async function promptMessage(parts: Reader, { id, text, files = [], leftOut }: QueuedPrompt): Promise<Message> {
  const bare = { role: "user", content: "", files, file_hashes: keepCopies(parts, files), metadata: { segue: { id } } };
  for (const file of files) {
    const content = contentOfFile(file);
    if ("fault" in content)
      parts.journal.notice("warning", `The model gets only the path of ${file}: ${content.fault}.`);
  }
  return retypedPrompt(parts, bare, text, leftOut);
}

/** A prompt with another text. The files that the old text named go, and those that were attached by hand stay. */
export async function retypedPrompt(
  parts: Reader,
  old: Message,
  text: string,
  leftOut = old.metadata?.segue?.mentioned?.leftOut,
): Promise<Message> {
  const { site, journal, workspace } = parts;
  const { files: oldFiles = [], file_hashes: oldHashes = {}, metadata, ...kept } = old;
  const { mentioned: before, saw: _saw, ...own } = metadata?.segue ?? {};
  const byHand = oldFiles.filter((file) => !before?.images?.includes(file));
  requireBareShellCommand(text, byHand);
  const pipedAt = PIPED_BLOCK.exec(text)?.index ?? text.length;
  const typed = text.slice(0, pipedAt);
  const named = attachMentioned(shellCommandOf(text) ? "" : typed, workspace.path, site.places.home, leftOut);
  for (const warning of named.warnings) journal.notice("warning", warning);

  const blocks = (await invoked(parts, typed)) + named.blocks;
  const added = blocks !== "" && pipedAt < text.length ? `${blocks}\n\n` : blocks;
  const images = named.images.filter((image) => !byHand.includes(image));
  const mentioned = { from: pipedAt, to: pipedAt + added.length, images, leftOut };
  const segue = {
    ...own,
    ...((added !== "" || images.length > 0 || leftOut) && { mentioned }),
    ...(added !== "" && { saw: named.saw }),
  };
  const message = { ...kept, content: typed + added + text.slice(pipedAt), metadata: { ...metadata, segue } };
  const files = [...new Set([...byHand, ...images])];
  if (files.length === 0) return message;
  return { ...message, files, file_hashes: { ...oldHashes, ...keepCopies(parts, images) } };
}

/** The text of the skill or command that a prompt calls, if it does. */
async function invoked({ site, workspace }: Reader, typed: string): Promise<string> {
  if (!/^\s*\/[^\s/]+(\s|$)/.test(typed)) return "";
  const { invokedBlock } = await import("./skills/invoke.ts");
  const shown = (path: string): string => abbreviateHome(nameFrom(workspace.path, path), site.places.home);
  return invokedBlock(await workspace.library.catalog(), typed, shown);
}

function keepCopies({ journal }: Reader, files: string[]): Record<string, string> {
  return Object.fromEntries(files.map((file) => [file, journal.store.attach(file)]));
}
