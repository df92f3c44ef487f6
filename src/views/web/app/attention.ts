import type { ListedConversation } from "../../../protocol/listing.ts";
import type { Activity } from "../../../protocol/state.ts";
import { LOGO_PATH } from "../parts/icon.tsx";
import { Observable } from "../parts/observable.ts";

const KEY = "segue.notify";

interface Seen {
  title: string;
  activity: Activity;
}

/** Knows which conversations want the user, and says so in the tab's title and icon, and in notifications. */
export class Attention extends Observable {
  /** The conversation that the page shows. */
  shown: (Seen & { id: string }) | null = null;
  /** Those with a waiting approval, or with a turn that ended while the user looked elsewhere. */
  wanting: ReadonlyMap<string, "approval" | "finished"> = new Map();
  readonly canNotify = isSecureContext && "Notification" in window;
  notifying = this.canNotify && localStorage.getItem(KEY) === "on" && Notification.permission === "granted";
  readonly #activities = new Map<string, Activity>();

  constructor() {
    super();
    addEventListener("focus", () => this.show(this.shown));
    document.addEventListener("visibilitychange", () => this.show(this.shown));
    this.#badge();
  }

  /** The link knows more about the shown conversation than the list does, and sooner. */
  show(shown: Attention["shown"]): void {
    this.shown = shown;
    if (shown) this.#observe(shown.id, shown);
    this.#badge();
  }

  listed(conversations: ListedConversation[]): void {
    for (const { id, title, live } of conversations) {
      if (id !== this.shown?.id) this.#observe(id, { title: title ?? id, activity: live?.activity ?? "idle" });
    }
    this.#badge();
  }

  async setNotifying(wanted: boolean): Promise<void> {
    this.notifying = wanted && (await Notification.requestPermission()) === "granted";
    localStorage.setItem(KEY, this.notifying ? "on" : "off");
    this.changed();
  }

  #observe(id: string, { title, activity }: Seen): void {
    const before = this.#activities.get(id);
    this.#activities.set(id, activity);
    const watched = id === this.shown?.id && !document.hidden && document.hasFocus();
    const unseen = activity === "idle" && !watched && (before === "working" || this.wanting.get(id) === "finished");
    const want = activity === "approval" ? "approval" : unseen ? "finished" : undefined;
    if (want === this.wanting.get(id)) return;
    const wanting = new Map(this.wanting);
    if (want) wanting.set(id, want);
    else wanting.delete(id);
    this.wanting = wanting;
    if (want && before && !watched && this.notifying) notify(id, title, want);
  }

  #badge(): void {
    const count = this.wanting.size;
    document.title = `${count > 0 ? `(${count}) ` : ""}${this.shown ? `${this.shown.title} · ` : ""}Segue`;
    const link = document.querySelector<HTMLLinkElement>("link[rel=icon]");
    const href = icon(count > 0);
    if (link && link.href !== href) link.href = href;
    this.changed();
  }
}

function notify(id: string, title: string, want: "approval" | "finished"): void {
  const body = want === "approval" ? "An approval waits for you." : "The turn has ended.";
  try {
    // With one tag, several tabs raise one notification.
    new Notification(title, { body, tag: `${id} ${want}` }).onclick = () => window.focus();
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
