import { isRefusal, messageOf } from "../../../protocol/refusal.ts";
import { type ListingNews, NEWS_BEAT_MS, type WebListing } from "../../../protocol/web.ts";
import type { Server } from "../connection/server.ts";
import { pause } from "../parts/pause.ts";

const RETRY_MS = 1000;
/** Lets typing settle, and lets a conversation's own history load first. */
const SETTLE_MS = 150;
const LEAST_REST_MS = 400;
/** A search through thousands of logs must not keep the server busy, so the page rests this many times as long. */
const SEARCH_REST = 20;

/** Calls `onChange` whenever the list may have changed, or the server may have gone. Reconnects by itself. */
export async function hearNews(server: Server, onChange: () => void, signal: AbortSignal): Promise<void> {
  // The server does not watch every old conversation, and a socket may have died in sleep.
  const woke = (): unknown => document.hidden || onChange();
  for (const event of ["online", "focus", "pageshow"]) addEventListener(event, woke, { signal });
  document.addEventListener("visibilitychange", woke, { signal });
  while (!signal.aborted) {
    await hearUntilCut(server, onChange, signal).catch(() => {});
    // Only a request for the list can tell a refused token from a server that is away.
    onChange();
    await pause(RETRY_MS);
  }
}

async function hearUntilCut(server: Server, onChange: () => void, signal: AbortSignal): Promise<void> {
  const channel = await server.news(signal);
  const close = (): void => channel.close();
  let silence: ReturnType<typeof setTimeout> | undefined;
  const hear = (news: string): void => {
    clearTimeout(silence);
    silence = setTimeout(close, 1.5 * NEWS_BEAT_MS);
    if (news === ("changed" satisfies ListingNews)) onChange();
  };
  hear("");
  signal.addEventListener("abort", close);
  await new Promise<void>((resolve) => channel.listen(hear, resolve));
  clearTimeout(silence);
  signal.removeEventListener("abort", close);
}

export interface Asking {
  server: Server;
  query: string;
  limit: number;
  follow(): string[];
  /** `followed` is what `follow` gave for this listing. */
  onListing(listing: WebListing, followed: string[]): void;
  onProblem(problem: string): void;
}

/** Asks for the list soon, and again after each call of the function that it returns, one request at a time. */
export function askOnChange(asking: Asking, signal: AbortSignal): () => void {
  const { server, query, limit, follow, onListing, onProblem } = asking;
  let wake = (): void => {};
  const run = async (): Promise<void> => {
    await pause(SETTLE_MS);
    while (!signal.aborted) {
      const changed = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const asked = performance.now();
      try {
        const followed = follow();
        const listing = await server.list(query, limit, followed);
        if (!signal.aborted) onListing(listing, followed);
        const took = query === "" ? 0 : performance.now() - asked;
        await Promise.all([changed, pause(Math.max(LEAST_REST_MS, SEARCH_REST * took))]);
      } catch (error) {
        if (!signal.aborted) onProblem(messageOf(error));
        await Promise.all([isRefusal(error, "unavailable") || changed, pause(RETRY_MS)]);
      }
    }
  };
  void run();
  return () => wake();
}
