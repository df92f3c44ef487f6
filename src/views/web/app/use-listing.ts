import { useEffect, useState } from "react";
import { messageOf } from "../../../protocol/refusal.ts";
import type { WebListing } from "../../../protocol/web.ts";
import { useWatched } from "../parts/observable.ts";
import type { Page } from "./page.ts";

const POLL_MS = { visible: 2000, hidden: 5000 };
/** Lets typing settle, and lets a conversation's own history load first. */
const SETTLE_MS = 150;

export interface Listed {
  listing: WebListing | null;
  problem: string | null;
}

/** The list of conversations, kept current. The last one that arrived stays while the server is away. */
export function useListing({ server, attention }: Page, query: string, limit: number): Listed {
  const [listed, setListed] = useState<Listed>({ listing: null, problem: null });
  const shownId = useWatched(attention, ({ shown }) => shown?.id);

  // A move to another conversation may have made or deleted one.
  useEffect(() => {
    let stopped = false;
    const poll = async (): Promise<void> => {
      const asked = performance.now();
      try {
        const listing = await server.list(query, limit);
        if (stopped) return;
        attention.listed(listing.conversations);
        setListed({ listing, problem: null });
      } catch (error) {
        if (stopped) return;
        setListed(({ listing }) => ({ listing, problem: messageOf(error) }));
      }
      // A search through thousands of logs must not keep the server busy.
      const took = query === "" ? 0 : performance.now() - asked;
      timer = setTimeout(poll, Math.max(POLL_MS[document.visibilityState], 20 * took));
    };
    let timer = setTimeout(poll, SETTLE_MS);
    return () => {
      stopped = true;
      clearTimeout(timer);
    };
  }, [server, attention, query, limit, shownId]);
  return listed;
}
