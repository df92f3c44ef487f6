import type { ListedConversation } from "../../../protocol/listing.ts";
import {
  afterReport,
  countedOnce,
  isAskedInFamily,
  type Known,
  type Mark,
  marksIn,
  type Report,
} from "../../../protocol/marks.ts";
import { keep, readKept } from "../connection/kept.ts";
import { LOGO_PATH } from "../parts/icon.tsx";
import { Observable } from "../parts/observable.ts";

const KEY = "segue.notify";
const KNOWN_KEY = "segue.marks";
const MOST_KNOWN = 500;
/** Their names travel in an address. */
const MOST_FOLLOWED = 100;
const NEWS: Record<Mark, string> = {
  approval: "An approval waits for you.",
  finished: "The turn has ended.",
  failed: "The turn failed.",
  stopped: "The turn was stopped.",
};

/** Knows which conversations want the user, and says so in the tab's title and icon, and in notifications. */
export class Attention extends Observable {
  /** The conversation that the page shows. Until it is `linked`, the report is only what the disk holds. */
  shown: (Report & { id: string; title: string; linked: boolean }) | null = null;
  wanting: ReadonlyMap<string, Mark> = new Map();
  readonly canNotify = isSecureContext && "Notification" in window;
  notifying = this.canNotify && localStorage.getItem(KEY) === "on" && Notification.permission === "granted";
  /** The latest change comes last. It is kept over a reload. */
  readonly #known: Map<string, Known>;
  /** The turns that had ended before this tab's first list are no news. */
  #hasListed: boolean;
  /** Of the conversations in the last list. */
  #parents = new Map<string, string | undefined>();
  readonly #parentOf = (id: string): string | undefined => this.#parents.get(id);

  constructor() {
    super();
    const kept = readKept<[string, Known][]>(KNOWN_KEY);
    this.#known = new Map(kept);
    this.#hasListed = kept !== undefined;
    addEventListener("focus", () => this.show(this.shown));
    document.addEventListener("visibilitychange", () => this.show(this.shown));
    this.#badge();
  }

  /** The conversations whose fate the page must hear of, even once they have no host. */
  get followed(): string[] {
    const ids = [...this.#known].flatMap(([id, { activity, mark }]) => (mark || activity !== "idle" ? [id] : []));
    return ids.slice(-MOST_FOLLOWED);
  }

  /** The link knows more about the shown conversation than the list does, and sooner. */
  show(shown: Attention["shown"]): void {
    this.shown = shown;
    if (shown && (shown.linked || this.#isWatched(shown.id))) this.#observe(shown.id, shown.title, shown);
    this.#badge();
  }

  /** Takes the server's answer for the conversations that were `asked` about. Those that it leaves out are deleted. */
  listed(conversations: ListedConversation[], asked: string[]): void {
    this.#parents = new Map(conversations.map(({ id, parent }) => [id, parent]));
    for (const id of asked) if (!conversations.some((listed) => listed.id === id)) this.#known.delete(id);
    for (const { id, title, live, unfinished } of conversations) {
      if (id !== this.shown?.id) this.#observe(id, title ?? id, { activity: "idle", ...live, unfinished });
    }
    this.#hasListed = true;
    this.#badge();
  }

  async setNotifying(wanted: boolean): Promise<void> {
    this.notifying = wanted && (await Notification.requestPermission()) === "granted";
    localStorage.setItem(KEY, this.notifying ? "on" : "off");
    this.changed();
  }

  #isWatched(id: string): boolean {
    return id === this.shown?.id && !document.hidden && document.hasFocus();
  }

  #observe(id: string, title: string, report: Report): void {
    const before = this.#known.get(id) ?? { activity: "idle", ended: this.#hasListed ? undefined : report.ended?.id };
    const watched = this.#isWatched(id);
    const now = afterReport(before, report, watched || this.#parentOf(id) !== undefined);
    if (now.mark !== before.mark || now.activity !== before.activity) this.#known.delete(id);
    this.#known.set(id, now);
    const isNews = now.mark !== before.mark || now.ended !== before.ended;
    if (!now.mark || !isNews || !this.#hasListed || watched || !this.notifying) return;
    if (now.mark !== "approval" || !isAskedInFamily(id, marksIn(this.#known), this.#parentOf))
      notify(id, title, now.mark);
  }

  #badge(): void {
    for (const id of [...this.#known.keys()].slice(0, -MOST_KNOWN)) this.#known.delete(id);
    if (this.#hasListed) keep(KNOWN_KEY, [...this.#known]);
    this.wanting = marksIn(this.#known);
    const count = countedOnce(this.wanting, this.#parentOf).length;
    document.title = `${count > 0 ? `(${count}) ` : ""}${this.shown ? `${this.shown.title} · ` : ""}Segue`;
    const link = document.querySelector<HTMLLinkElement>("link[rel=icon]");
    const href = icon(count > 0);
    if (link && link.href !== href) link.href = href;
    this.changed();
  }
}

function notify(id: string, title: string, mark: Mark): void {
  try {
    // With one tag, several tabs raise one notification.
    new Notification(title, { body: NEWS[mark], tag: `${id} ${mark}` }).onclick = () => window.focus();
  } catch {
    // Android allows notifications to service workers only. The badge still shows.
  }
}

function icon(badged: boolean): string {
  const shapes = [
    '<rect x="-3" y="-3" width="22" height="22" rx="6" fill="#0f766e"/>',
    `<path d="${LOGO_PATH}" fill="none" stroke="#fff" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"/>`,
    badged ? '<circle cx="13" cy="13" r="6" fill="#f59e0b"/>' : "",
  ];
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-3 -3 22 22">${shapes.join("")}</svg>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}
