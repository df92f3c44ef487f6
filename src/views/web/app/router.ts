import type { MouseEvent } from "react";
import { Observable } from "../parts/observable.ts";

/** Which conversation the address names; `null` is the list. */
export class Router extends Observable {
  conversation = conversationInAddress();

  constructor() {
    super();
    addEventListener("popstate", () => this.#read());
  }

  go(conversation: string | null): void {
    if (conversation !== this.conversation) history.pushState(null, "", addressOf(conversation));
    this.#read();
  }

  /** For an anchor: a plain click stays in the page, and any other is the browser's. */
  linkTo(conversation: string | null): { href: string; onClick(event: MouseEvent): void } {
    return {
      href: addressOf(conversation),
      onClick: (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
        event.preventDefault();
        this.go(conversation);
      },
    };
  }

  #read(): void {
    this.conversation = conversationInAddress();
    this.changed();
  }
}

function addressOf(conversation: string | null): string {
  return conversation === null ? "/" : `/chat/${encodeURIComponent(conversation)}`;
}

function conversationInAddress(): string | null {
  const encoded = /^\/chat\/([^/]+)/.exec(location.pathname)?.[1];
  try {
    return encoded ? decodeURIComponent(encoded) : null;
  } catch {
    return encoded ?? null;
  }
}
