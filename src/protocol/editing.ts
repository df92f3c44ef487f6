import { newId } from "./id.ts";
import { limits, refuseOver } from "./limits.ts";
import type { Link } from "./link.ts";
import type { EditSubject } from "./outcome.ts";
import { isRefusal, messageOf } from "./refusal.ts";
import { seenOfLog, seenOfQueued } from "./seen.ts";
import type { QueuedPrompt } from "./state.ts";

export interface EditingView {
  /** Resolves with `null` when the user cancels. `problem` is why the last try was not saved. */
  edit(title: string, text: string, problem: string | null): Promise<string | null>;
  /** The text has nowhere to be saved any more, and must not be lost. */
  giveBack(text: string): void;
}

export function queuedSubject(prompt: QueuedPrompt): EditSubject {
  return { kind: "queued", title: "Edit the queued prompt", text: prompt.text, prompt: seenOfQueued(prompt) };
}

/**
 * Edits a message or a queued prompt, and resolves with whether it was changed. The editor belongs to the view, so it
 * outlasts a cut or a lost host. A refused save opens the editor again, with the reason and the user's text.
 */
export async function runEdit(link: Link, first: EditSubject, view: EditingView): Promise<boolean> {
  // Not waited for: what the user types next is for the editor, however slow the link. A refusal recurs at the save.
  if (first.kind === "queued") link.request("queue/open", { prompt: first.prompt }).catch(() => {});
  try {
    return await editUntilSaved(link, first, view);
  } finally {
    if (first.kind === "queued") link.request("queue/close", { id: first.prompt.id }).catch(() => {});
  }
}

async function editUntilSaved(link: Link, first: EditSubject, view: EditingView): Promise<boolean> {
  let subject = first;
  let problem: string | null = null;
  for (let text: string | null = first.text; ; subject = asSeenNow(link, subject)) {
    text = await view.edit(subject.title, text, problem);
    if (text === null || changesNothing(first, text)) return false;
    try {
      await save(link, subject, text.trimEnd());
      return true;
    } catch (error) {
      if (isRefusal(error, "missing") || link.status.kind === "closed") {
        if (text.trim() !== "") view.giveBack(text);
        throw error;
      }
      problem = messageOf(error);
    }
  }
}

/** An emptied prompt leaves the queue, but an emptied message stays. */
function changesNothing(subject: EditSubject, text: string): boolean {
  if (subject.kind === "message" && text.trim() === "") return true;
  return text.trimEnd() === subject.text.trimEnd() && !(subject.kind === "message" && subject.rerun);
}

async function save(link: Link, subject: EditSubject, text: string): Promise<void> {
  refuseOver(limits.message, text.length, "The message");
  if (subject.kind === "queued") await link.request("queue/edit", { prompt: subject.prompt, text });
  else
    await link.request("message/retype", {
      id: newId(),
      message: subject.message,
      seen: subject.seen,
      rerun: subject.rerun,
      offerFiles: subject.rerun,
      text,
    });
}

function asSeenNow({ state }: Link, subject: EditSubject): EditSubject {
  if (subject.kind === "message") return { ...subject, seen: seenOfLog(state.history) };
  const prompt = state.queue.prompts.find(({ id }) => id === subject.prompt.id);
  return prompt ? { ...subject, prompt: seenOfQueued(prompt) } : subject;
}
