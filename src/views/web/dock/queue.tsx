import type { ReactNode } from "react";
import { counted } from "../../../protocol/amounts.ts";
import { isCommand } from "../../../protocol/outcome.ts";
import type { QueuedPrompt } from "../../../protocol/state.ts";
import { useConversation, useDialogue } from "../chat/context.ts";
import { IconButton } from "../parts/icon.tsx";
import { useWatched } from "../parts/observable.ts";
import type { Writing } from "./writing.ts";

/** The prompts that wait: in the host's queue, or on their way there. */
export function Queue({ writing }: { writing: Writing }): ReactNode {
  const dialogue = useDialogue();
  const queue = useConversation((state) => state.queue);
  const busy = useConversation(({ turn }) => turn !== null);
  const sending = useWatched(writing, (source) => source.sending);
  const live = useWatched(dialogue.connection, ({ standing }) => standing.kind === "live");
  // A command may stay open for as long as its questions do.
  const waiting = sending.filter(({ text }) => !live || !isCommand(text));
  if (!queue?.prompts.length && waiting.length === 0) return null;

  const edit = async ({ id, text: initial }: QueuedPrompt): Promise<void> => {
    const text = await dialogue.ask({ kind: "edit", text: "Edit the queued prompt", initial });
    if (text === null || (await dialogue.request("queue/edit", { id, text }))) return;
    // It was sent meanwhile, so the edit goes to the composer.
    writing.type([text, writing.text].filter(Boolean).join("\n"));
  };
  return (
    <section className="queue" aria-label="Queued prompts">
      <ul>
        {queue?.prompts.map((prompt) => (
          <li key={prompt.id}>
            <span className="queue-state">{prompt.held ? "Held" : prompt.steer ? "Next step" : "Queued"}</span>
            <span className="queue-text">
              {prompt.text.slice(0, 300)} {prompt.files && `(${counted(prompt.files.length, "file")})`}
            </span>
            {(!prompt.steer || prompt.held) && (
              <IconButton
                icon="up"
                label={busy ? "Put in at the next step" : "Run this one now"}
                onClick={() => dialogue.request("queue/steer", { id: prompt.id })}
              />
            )}
            <IconButton icon="edit" label="Change queued prompt" onClick={() => edit(prompt)} />
            <IconButton
              icon="close"
              label="Drop queued prompt"
              onClick={() => dialogue.request("queue/drop", { id: prompt.id })}
            />
          </li>
        ))}
        {waiting.map(({ id, text }) => (
          <li key={id} className="late">
            <span className="queue-state">Sending</span>
            <span className="queue-text">{text.slice(0, 300)}</span>
          </li>
        ))}
      </ul>
      {queue?.held && (
        <button type="button" className="text-button" onClick={() => dialogue.request("queue/resume", {})}>
          Resume the queue
        </button>
      )}
    </section>
  );
}
