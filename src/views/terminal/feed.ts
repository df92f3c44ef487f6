import { newId } from "../../protocol/id.ts";
import type { Link } from "../../protocol/link.ts";
import type { Output } from "../../protocol/outcome.ts";
import { goesWithItsMessages, messageCount, type Notice } from "../../protocol/state.ts";
import type { Row } from "../../protocol/transcript.ts";

type Content =
  | { kind: "notice"; notice: Pick<Notice, "level" | "text" | "diffOf" | "ofTurn">; fromHost?: boolean }
  | { kind: "command"; text: string }
  | { kind: "output"; output: Output }
  | { kind: "keys" };

/** Shown among the messages, but not in the log. Its index lies between theirs. */
export type Aside = { key: string; index: number } & Content;
export type Item = Exclude<Row, { kind: "notice" }> | Aside;

const KEPT_ASIDES = 300;

export function inOrder(rows: Row[], asides: readonly Aside[]): Item[] {
  return [...rows, ...asides].sort((a, b) => a.index - b.index);
}

/** The host's notices, this view's own, and what its commands printed, in the order in which they came. */
export class Feed {
  asides: readonly Aside[] = [];
  readonly #link: Link;
  readonly #onChange: () => void;
  #seen = new Set<string>();

  constructor(link: Link, onChange: () => void) {
    this.#link = link;
    this.#onChange = onChange;
    this.takeNotices();
  }

  add(content: Content): void {
    const { history, reply } = this.#link.state;
    this.#put({ ...content, key: newId(), index: messageCount(history) + (reply ? 0.5 : -0.5) });
  }

  say(text: string, level: Notice["level"] = "info"): void {
    this.add({ kind: "notice", notice: { level, text } });
  }

  takeNotices(): void {
    const { notices, history } = this.#link.state;
    for (const notice of notices) {
      if (this.#seen.has(notice.id) || notice.after < history.start) continue;
      this.#put({ kind: "notice", key: notice.id, index: notice.after - 0.5, notice, fromHost: true });
    }
    this.#seen = new Set(notices.map(({ id }) => id));
  }

  /** The host's errors that follow more than `count` messages are over: what failed is asked again, or was undone. */
  dropErrorsAfter(count: number): void {
    this.asides = this.asides.filter(
      (aside) =>
        aside.index < count || aside.kind !== "notice" || !goesWithItsMessages(aside.notice) || !aside.fromHost,
    );
  }

  /** Messages were removed, or a reply was dropped: what came after them now comes after the last. */
  settle(): void {
    const { history, reply } = this.#link.state;
    const end = messageCount(history) + (reply ? 0.5 : -0.5);
    this.asides = this.asides.map((aside) => (aside.index > end ? { ...aside, index: end } : aside));
  }

  clear(): void {
    this.asides = [];
  }

  #put(aside: Aside): void {
    this.asides = [...this.asides.slice(-KEPT_ASIDES), aside];
    this.#onChange();
  }
}
