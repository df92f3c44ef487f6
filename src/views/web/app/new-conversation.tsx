import { type ReactNode, useCallback, useEffect, useMemo, useRef, useState } from "react";
import { mentionAtEnd, type PreviewSource } from "../../../protocol/named-files.ts";
import { messageOf } from "../../../protocol/refusal.ts";
import type { WebDefaults } from "../../../protocol/web.ts";
import type { Server } from "../connection/server.ts";
import { MessageField } from "../dock/message-field.tsx";
import { AttachButton } from "../dock/pending-files.tsx";
import type { Completer } from "../dock/use-completions.ts";
import { MODE_CHOICES } from "../parts/modes.ts";
import { useWatched } from "../parts/observable.ts";
import type { FirstPrompt } from "./first-prompt.ts";

interface Props {
  server: Server;
  prompt: FirstPrompt;
  onCreated(id: string): void;
}

/** Nothing is made on disk until the form is sent. A field that is left empty takes the server's default. */
export function NewConversation({ server, prompt, onCreated }: Props): ReactNode {
  const [defaults, setDefaults] = useState<WebDefaults | null>(null);
  const { workspace, model, mode = "", worktree = false } = useWatched(prompt, ({ fields }) => fields);
  const problem = useWatched(prompt, (source) => source.problem);
  const [busy, setBusy] = useState(false);
  const field = useRef<HTMLTextAreaElement>(null);

  useEffect(() => {
    // The list says so when the server is away, and the form works without the defaults.
    server.defaults().then(setDefaults, () => {});
    return () => prompt.report(null);
  }, [server, prompt]);

  // The built-in commands are left out, as they work on a conversation, and there is none yet.
  const completer = useCallback<Completer>(
    async (before) => {
      if (/^\/\S*$/.test(before)) return server.complete(workspace, before);
      const mention = mentionAtEnd(before);
      if (mention === undefined) return { from: 0, items: [] };
      const start = before.length - mention.length - 1;
      const { from, items } = await server.complete(workspace, before.slice(start));
      return { from: start + from, items };
    },
    [server, workspace],
  );

  const preview = useMemo<PreviewSource>(
    () => ({
      named: (text) => server.namedFiles(workspace, text),
      leftOut: () => prompt.fields.leftOut ?? [],
      leaveOut: async (path, out) => prompt.leaveOut(path, out),
    }),
    [server, prompt, workspace],
  );

  const create = async (): Promise<void> => {
    setBusy(true);
    prompt.report(null);
    try {
      onCreated((await server.create({ workspace, model, worktree })).id);
    } catch (error) {
      prompt.report(messageOf(error));
      setBusy(false);
    }
  };

  return (
    <main className="home">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!busy) void create();
        }}
      >
        <h1>New conversation</h1>
        <div className="composer">
          <MessageField
            writing={prompt}
            field={field}
            rows={3}
            placeholder="What is there to do? @ names a file."
            completer={completer}
            preview={preview}
            onSend={() => field.current?.form?.requestSubmit()}
          />
          <div className="composer-bar">
            <AttachButton writing={prompt} />
            <select
              className={`chip mode-${mode}`}
              aria-label="Approval mode"
              value={mode}
              onChange={({ target }) => prompt.set({ mode: target.value })}
            >
              <option value="">Your default approvals</option>
              {MODE_CHOICES.map(({ value, label }) => (
                <option key={value} value={value}>
                  {label}
                </option>
              ))}
            </select>
          </div>
        </div>
        <div className="home-settings">
          <label className="field">
            Workspace
            <input
              value={workspace}
              onChange={({ target }) => prompt.set({ workspace: target.value })}
              placeholder={defaults?.workspace}
              autoCapitalize="off"
              spellCheck={false}
            />
          </label>
          <label className="field">
            Model
            <input
              value={model}
              onChange={({ target }) => prompt.set({ model: target.value })}
              list="models"
              placeholder={defaults ? (defaults.model ?? "Set up next") : undefined}
              autoCapitalize="off"
              spellCheck={false}
            />
          </label>
          <datalist id="models">
            {defaults?.models.map((known) => (
              <option key={known} value={known} />
            ))}
          </datalist>
          <label className="check">
            <input
              type="checkbox"
              checked={worktree}
              onChange={({ target }) => prompt.set({ worktree: target.checked })}
            />
            Work in a new git worktree
          </label>
          <button type="submit" className="button primary" aria-disabled={busy}>
            Start
          </button>
        </div>
        {problem && (
          <p role="alert" className="problem">
            {problem}
          </p>
        )}
      </form>
    </main>
  );
}
