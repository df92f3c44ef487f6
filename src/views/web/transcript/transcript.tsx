import { type ReactNode, useCallback, useEffect, useLayoutEffect, useRef, useState } from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { messageOf } from "../../../protocol/refusal.ts";
import { useConversation, useDialogue } from "../chat/context.ts";
import { IconButton } from "../parts/icon.tsx";
import { useWatched } from "../parts/observable.ts";
import { OpenedRows } from "./disclosure.tsx";
import { FindBar } from "./find-bar.tsx";
import { ItemView } from "./item-view.tsx";
import { useFollow } from "./use-follow.ts";
import { useItems } from "./use-items.ts";
import { useSeek } from "./use-seek.ts";

/** The height of `.transcript-top`. */
const TOP_MARGIN = 40;
const LOAD_WITHIN = 600;

export function Transcript({ finding, onFindClosed }: { finding: boolean; onFindClosed(): void }): ReactNode {
  const dialogue = useDialogue();
  const { items, activeKey, closing } = useItems();
  const start = useConversation(({ history }) => history.start);
  const cleared = useWatched(dialogue, (source) => source.cleared !== null);
  const [opened] = useState(() => new Map<string, boolean>());
  const scroller = useRef<HTMLElement>(null);
  const { following, follow, hold } = useFollow(scroller);

  const loading = useRef(false);
  const loadOlder = async (): Promise<void> => {
    if (loading.current || !start) return;
    loading.current = true;
    await dialogue.connection.loadOlder().catch((error) => dialogue.report(messageOf(error)));
    loading.current = false;
  };

  // An older page goes in above without moving what is being read. A snapshot that drops pages returns to the end.
  const drawnStart = useRef(start);
  const moved = (start ?? 0) - (drawnStart.current ?? start ?? 0);
  useLayoutEffect(() => {
    drawnStart.current = start;
    if (moved > 0) follow();
  });
  const submitted = useWatched(dialogue, (source) => source.submitted);
  useEffect(() => {
    if (submitted > 0) follow();
  }, [submitted, follow]);

  const list = useRef<VirtualizerHandle>(null);
  const { seek, find } = useSeek(list, items, hold);
  const found = useCallback(
    (index: number, query: string): void => {
      dialogue.unclear();
      seek(index, query);
    },
    [dialogue, seek],
  );

  return (
    <div className="transcript-frame">
      <section
        ref={scroller}
        className="transcript"
        aria-label="Transcript"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        tabIndex={0}
        onScroll={({ currentTarget }) => !following && !cleared && currentTarget.scrollTop < LOAD_WITHIN && loadOlder()}
        // A row that opens stays where it is.
        onClickCapture={({ target }) => (target as Element).closest("[aria-expanded=false]") && hold()}
      >
        <div className="column">
          <div className="transcript-top">
            {(cleared || !!start) && (
              <button
                type="button"
                className="text-button"
                onClick={() => (cleared ? dialogue.unclear() : loadOlder())}
              >
                Show earlier messages
              </button>
            )}
          </div>
          {start !== undefined && !cleared && items.length === 0 && <Welcome />}
          <OpenedRows value={opened}>
            <Virtualizer
              ref={list}
              data={items}
              scrollRef={scroller}
              startMargin={TOP_MARGIN}
              shift={moved < 0}
              bufferSize={800}
            >
              {(item) => (
                <ItemView
                  key={item.key}
                  item={item}
                  active={item.key === activeKey}
                  closing={closing.has(item.key)}
                  find={find?.key === item.key ? find : undefined}
                />
              )}
            </Virtualizer>
          </OpenedRows>
        </div>
      </section>
      {finding && <FindBar within={scroller} onFound={found} onClose={onFindClosed} />}
      {!following && <IconButton className="to-end" icon="down" label="Go to the latest" onClick={follow} />}
    </div>
  );
}

function Welcome(): ReactNode {
  return (
    <p className="welcome">
      Say what is to be done. <kbd>/</kbd> lists the commands, <kbd>@</kbd> names a file, and <kbd>!</kbd> runs a
      command of your own.
    </p>
  );
}
