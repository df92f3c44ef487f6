import type { ReactNode } from "react";
import { counted } from "../../../protocol/amounts.ts";
import { queuedSubject } from "../../../protocol/editing.ts";
import { isCommand } from "../../../protocol/outcome.ts";
import { seenOfQueued } from "../../../protocol/seen.ts";
import { useConversation, useDialogue } from "../chat/context.ts";
import { ActionButton, useAction } from "../parts/action-button.tsx";
import { useWatched } from "../parts/observable.ts";
import type { Writing } from "./writing.ts";

/** The prompts that wait: in the host's queue, or on their way there. */
export function Queue({ writing }: { writing: Writing }): ReactNode {
  const dialogue = useDialogue();
  const queue = useConversation((state) => state.queue);
  const turn = useConversation((state) => state.turn?.id) ?? null;
  const waiting = useUndelivered(writing);
  const [resuming, resume] = useAction(() =>
    dialogue.request("queue/resume", { prompts: queue?.prompts.map(seenOfQueued) ?? [] }),
  );
  if (!queue?.prompts.length && waiting.length === 0) return null;

  return (
    <section className="queue" aria-label="Queued prompts">
      <ul>
        {queue?.prompts.map((prompt) => (
          <li key={prompt.id}>
            <span className="queue-state">
              {prompt.editor ? "Being edited" : prompt.held ? "Held" : prompt.steer ? "Next step" : "Queued"}
            </span>
            <span className="queue-text">
              {prompt.text.slice(0, 300)} {prompt.files && `(${counted(prompt.files.length, "file")})`}
            </span>
            {(!prompt.steer || prompt.held) && (
              <ActionButton
                icon="up"
                label={turn ? "Put in at the next step" : "Run this one now"}
                onAct={() => dialogue.request("queue/steer", { prompt: seenOfQueued(prompt), turn })}
              />
            )}
            <ActionButton icon="edit" label="Change queued prompt" onAct={() => dialogue.edit(queuedSubject(prompt))} />
            <ActionButton
              icon="close"
              label="Drop queued prompt"
              onAct={() => dialogue.request("queue/drop", { prompt: seenOfQueued(prompt) })}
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
        <button type="button" className="text-button" aria-busy={resuming} onClick={resume}>
          Resume the queue
        </button>
      )}
    </section>
  );
}

function useUndelivered(writing: Writing): { id: string; text: string }[] {
  const { connection, outbox } = useDialogue();
  const uploading = useWatched(writing, (source) => source.uploading);
  const prompts = useWatched(outbox, (source) => source.prompts);
  const pending = useWatched(connection, ({ link }) => link?.pending) ?? [];
  const isWell = useWatched(connection, ({ standing, link }) => standing.kind === "live" && !link?.silent);
  // A command may stay open for as long as its questions do.
  const commands = pending.flatMap(({ method, params }) =>
    !isWell && method === "input/submit" && isCommand(params.text) ? params : [],
  );
  return [...prompts.filter(({ conversation }) => conversation === connection.id), ...uploading, ...commands];
}
