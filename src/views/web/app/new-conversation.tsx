import { type ReactNode, useEffect, useRef, useState } from "react";
import { messageOf } from "../../../protocol/refusal.ts";
import type { WebDefaults } from "../../../protocol/web.ts";
import type { Server } from "../connection/server.ts";
import { focusUnlessTouch, isSendKey } from "../parts/keys.ts";

interface Props {
  server: Server;
  onCreated(id: string, prompt: string): void;
}

/** Nothing is made on disk until the form is sent. A field that is left empty takes the server's default. */
export function NewConversation({ server, onCreated }: Props): ReactNode {
  const [defaults, setDefaults] = useState<WebDefaults | null>(null);
  const [problem, setProblem] = useState<string | null>(null);
  const [busy, setBusy] = useState(false);
  const prompt = useRef<HTMLTextAreaElement>(null);

  useEffect(() => {
    focusUnlessTouch(prompt.current);
    // The list says so when the server is away, and the form works without the defaults.
    server.defaults().then(setDefaults, () => {});
  }, [server]);

  const create = async (form: FormData): Promise<void> => {
    const setting = (name: string): string | undefined => `${form.get(name)}`.trim() || undefined;
    setBusy(true);
    try {
      const { id } = await server.create({ workspace: setting("workspace"), model: setting("model") });
      onCreated(id, prompt.current?.value ?? "");
    } catch (error) {
      setProblem(messageOf(error));
      setBusy(false);
    }
  };

  return (
    <main className="home">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!busy) void create(new FormData(event.currentTarget));
        }}
      >
        <h1>New conversation</h1>
        <div className="composer">
          <textarea
            ref={prompt}
            rows={3}
            aria-label="Message"
            placeholder="What is there to do?"
            onKeyDown={(event) => {
              if (!isSendKey(event)) return;
              event.preventDefault();
              event.currentTarget.form?.requestSubmit();
            }}
          />
        </div>
        <div className="home-settings">
          <label className="field">
            Workspace
            <input name="workspace" placeholder={defaults?.workspace} autoCapitalize="off" spellCheck={false} />
          </label>
          <label className="field">
            Model
            <input
              name="model"
              list="models"
              placeholder={defaults ? (defaults.model ?? "Set up next") : undefined}
              autoCapitalize="off"
              spellCheck={false}
            />
          </label>
          <datalist id="models">
            {defaults?.models.map((model) => (
              <option key={model} value={model} />
            ))}
          </datalist>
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
