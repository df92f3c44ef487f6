import { type ReactNode, useEffect, useReducer, useState } from "react";
import { lineageNote, type Nested, nested } from "../../../protocol/families.ts";
import type { ListedConversation } from "../../../protocol/listing.ts";
import { Icon, IconButton } from "../parts/icon.tsx";
import { useWatched } from "../parts/observable.ts";
import { baseName } from "../parts/words.ts";
import type { Page } from "./page.ts";
import { useListing } from "./use-listing.ts";

const PAGE_SIZE = 50;
const AGES_ADVANCE_MS = 20_000;
const INDENT_PX = 14;
const DEEPEST_INDENT = 4;
const STATES = {
  working: "Working",
  approval: "Needs approval",
  finished: "Finished",
  failed: "Failed",
  stopped: "Stopped",
  idle: "Idle",
};

export function Sidebar(page: Page): ReactNode {
  const { router, attention } = page;
  const [query, setQuery] = useState("");
  const [limit, setLimit] = useState(PAGE_SIZE);
  const { listing, problem } = useListing(page, query.trim(), limit);
  const notifying = useWatched(attention, (source) => source.notifying);
  const wanting = useWatched(attention, (source) => source.wanting);
  const listed = listing?.conversations ?? [];
  // What the tab's count stands for is always in the list, however old.
  const older = listing?.followed.filter(({ id }) => wanting.has(id) && !listed.some((other) => other.id === id)) ?? [];
  const conversations = nested(query.trim() === "" ? [...older, ...listed] : listed);
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const timer = setInterval(redraw, AGES_ADVANCE_MS);
    return () => clearInterval(timer);
  }, []);
  return (
    <nav className="sidebar" aria-label="Conversations">
      <div className="sidebar-head">
        <span className="logo wide-only">
          <Icon name="logo" />
        </span>
        <strong className="wide-only">Segue</strong>
        <strong className="narrow-only">Conversations</strong>
        {attention.canNotify && (
          <IconButton
            icon="bell"
            label="Notify me when a conversation waits"
            aria-pressed={notifying}
            onClick={() => attention.setNotifying(!notifying)}
          />
        )}
        <a className="icon-button wide-only" title="New conversation" {...router.linkTo(null)}>
          <Icon name="plus" />
          <span className="unseen">New conversation</span>
        </a>
      </div>
      <label className="search">
        <Icon name="search" />
        <input
          type="search"
          aria-label="Search conversations"
          placeholder="Search"
          value={query}
          onChange={({ target }) => setQuery(target.value)}
        />
      </label>
      <div className="sidebar-list">
        <ul>
          {conversations.map((conversation) => (
            <Entry key={conversation.id} conversation={conversation} page={page} />
          ))}
        </ul>
        {listing && conversations.length === 0 && (
          <p className="sidebar-note">{query ? "Nothing matches." : "No conversations yet."}</p>
        )}
        {listing?.more && (
          <button type="button" className="text-button sidebar-note" onClick={() => setLimit(limit + PAGE_SIZE)}>
            Show more
          </button>
        )}
      </div>
      {problem && <p className="sidebar-note problem">{problem}</p>}
    </nav>
  );
}

function Entry({ conversation, page }: { conversation: Nested<ListedConversation>; page: Page }): ReactNode {
  const { id, title, preview, workspace, modified, live, depth, movedTo } = conversation;
  const current = useWatched(page.router, (router) => router.conversation === id);
  const state = useWatched(page.attention, ({ wanting, shown }) => {
    const activity = shown?.id === id && (live || shown.activity !== "idle") ? shown.activity : live?.activity;
    return wanting.get(id) ?? activity;
  });
  return (
    <li
      className={depth > 0 ? "nested" : undefined}
      style={{ marginLeft: Math.min(depth, DEEPEST_INDENT) * INDENT_PX }}
    >
      <a className="entry" aria-current={current ? "page" : undefined} title={id} {...page.router.linkTo(id)}>
        {depth > 0 && <span className="unseen">Subagent </span>}
        <span className="entry-title">{title ?? id}</span>
        <time dateTime={new Date(modified).toISOString()}>{age(modified)}</time>
        <span className="entry-about">
          {state && <span className={`state state-${state}`}>{STATES[state]}</span>}
          {[lineageNote(conversation), movedTo && `on ${movedTo}`, workspace && baseName(workspace), preview]
            .filter(Boolean)
            .join(" · ")}
        </span>
      </a>
    </li>
  );
}

function age(time: number): string {
  const minutes = Math.floor((Date.now() - time) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 60) return `${minutes}m`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)}h`;
  if (minutes < 7 * 24 * 60) return `${Math.floor(minutes / (24 * 60))}d`;
  const year = minutes > 300 * 24 * 60 ? "numeric" : undefined;
  return new Date(time).toLocaleDateString(undefined, { day: "numeric", month: "short", year });
}
