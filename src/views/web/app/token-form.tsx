import { type ReactNode, useState } from "react";
import type { Credential } from "../connection/credential.ts";
import { Icon } from "../parts/icon.tsx";
import { useWatched } from "../parts/observable.ts";

export function TokenForm({ credential }: { credential: Credential }): ReactNode {
  const checking = useWatched(credential, (source) => source.checking);
  const problem = useWatched(credential, (source) => source.problem);
  const [token, setToken] = useState("");
  const [tried, setTried] = useState("");
  if (checking) {
    return (
      <main className="gate">
        <p role="status" className="muted late">
          Waiting for the server…
        </p>
      </main>
    );
  }
  return (
    <main className="gate">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          setTried(token);
          void credential.offer(token.trim());
        }}
      >
        <span className="logo">
          <Icon name="logo" />
        </span>
        <h1>Connect to Segue</h1>
        <p className="muted">
          Type <code>/restart web</code> in a terminal for a new link, or enter what <code>segue-server token</code>{" "}
          prints on the server's machine.
        </p>
        <label className="field">
          Token
          <input
            type="password"
            required
            // biome-ignore lint/a11y/noAutofocus: it is the page's only field
            autoFocus
            value={token}
            onChange={({ target }) => setToken(target.value)}
          />
        </label>
        {problem && token === tried && (
          <p role="alert" className="problem">
            {problem}
          </p>
        )}
        <button type="submit" className="button primary">
          Connect
        </button>
      </form>
    </main>
  );
}
