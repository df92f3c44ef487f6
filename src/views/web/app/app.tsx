import { type ReactNode, useState } from "react";
import { Chat } from "../chat/chat.tsx";
import type { Credential } from "../connection/credential.ts";
import type { Opening } from "../dock/writing.ts";
import { Boundary } from "../parts/boundary.tsx";
import { useWatched } from "../parts/observable.ts";
import { FirstPrompt } from "./first-prompt.ts";
import { NewConversation } from "./new-conversation.tsx";
import type { Page } from "./page.ts";
import { Sidebar } from "./sidebar.tsx";
import { TokenForm } from "./token-form.tsx";

export function App({ credential, ...page }: Page & { credential: Credential }): ReactNode {
  const signedIn = useWatched(credential, ({ token }) => token !== null);
  return signedIn ? <Conversations {...page} /> : <TokenForm credential={credential} />;
}

function Conversations(page: Page): ReactNode {
  const id = useWatched(page.router, ({ conversation }) => conversation);
  const [firstPrompt] = useState(() => new FirstPrompt());
  // A new conversation's first prompt waits here until its chat opens, and is taken once.
  const [openings] = useState(() => new Map<string, Opening>());
  const begin = (created: string): void => {
    openings.set(created, firstPrompt.take());
    page.router.go(created);
  };
  const takeOpening = (): Opening | undefined => {
    const opening = openings.get(id ?? "");
    openings.clear();
    return opening;
  };
  return (
    <div className={id === null ? "app at-home" : "app"}>
      {id === null ? (
        <NewConversation server={page.server} prompt={firstPrompt} onCreated={begin} />
      ) : (
        <Boundary
          key={id}
          fallback={
            <p className="gate problem" role="alert">
              This conversation could not be drawn. Reload the page, or open it with segue --name {id}.
            </p>
          }
        >
          <Chat id={id} page={page} takeOpening={takeOpening} />
        </Boundary>
      )}
      <Sidebar {...page} />
    </div>
  );
}
