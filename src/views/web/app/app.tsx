import { type ReactNode, useState } from "react";
import { Chat } from "../chat/chat.tsx";
import type { Credential } from "../connection/credential.ts";
import { useWatched } from "../parts/observable.ts";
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
  // A new conversation's first prompt waits here until its chat opens, and is taken once.
  const [firstPrompts] = useState(() => new Map<string, string>());
  const begin = (created: string, prompt: string): void => {
    firstPrompts.set(created, prompt);
    page.router.go(created);
  };
  const takeFirstPrompt = (): string => {
    const prompt = firstPrompts.get(id ?? "") ?? "";
    firstPrompts.clear();
    return prompt;
  };
  return (
    <div className={id === null ? "app at-home" : "app"}>
      {id === null ? (
        <NewConversation server={page.server} onCreated={begin} />
      ) : (
        <Chat key={id} id={id} page={page} takeFirstPrompt={takeFirstPrompt} />
      )}
      <Sidebar {...page} />
    </div>
  );
}
