import { useEffect, useRef, useState } from "react";
import type { WebListing } from "../../../protocol/web.ts";
import { useWatched } from "../parts/observable.ts";
import { askOnChange, hearNews } from "./follow-listing.ts";
import type { Page } from "./page.ts";

export interface Listed {
  listing: WebListing | null;
  problem: string | null;
}

/** The list of conversations, kept current. The last one that arrived stays while the server is away. */
export function useListing({ server, attention }: Page, query: string, limit: number): Listed {
  const [listed, setListed] = useState<Listed>({ listing: null, problem: null });
  const shownId = useWatched(attention, ({ shown }) => shown?.id);
  const askAgain = useRef(() => {});

  useEffect(() => {
    const stop = new AbortController();
    void hearNews(server, () => askAgain.current(), stop.signal);
    return () => stop.abort();
  }, [server]);

  // A move to another conversation may have made or deleted one.
  useEffect(() => {
    const stop = new AbortController();
    const follow = (): string[] => attention.followed;
    const onListing = (listing: WebListing, followed: string[]): void => {
      attention.listed(listing.followed, followed);
      setListed({ listing, problem: null });
    };
    const onProblem = (problem: string): void => setListed(({ listing }) => ({ listing, problem }));
    askAgain.current = askOnChange({ server, query, limit, follow, onListing, onProblem }, stop.signal);
    return () => stop.abort();
  }, [server, attention, query, limit, shownId]);
  return listed;
}
