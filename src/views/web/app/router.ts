import type { MouseEvent } from "react";
import { onMachine } from "../../../protocol/web.ts";
import { Observable } from "../parts/observable.ts";

/** Which conversation the address names; `null` is the list. */
export class Router extends Observable {
  conversation = conversationInAddress();

  constructor() {
    super();
    addEventListener("popstate", () => this.#read());
  }

  /** The machine that the conversation is on, if it is another than the server's. */
  get machine(): string | null {
    return new URLSearchParams(location.search).get("on");
  }

  go(conversation: string | null, machine?: string): void {
    if (conversation !== this.conversation) history.pushState(null, "", onMachine(addressOf(conversation), machine));
    this.#read();
  }

  /** Keeps the address true when the conversation moves. */
  follow(conversation: string, machine: string | null): void {
    if (conversation === this.conversation && machine !== this.machine)
      history.replaceState(null, "", onMachine(addressOf(conversation), machine));
  }

  /** For an anchor: a plain click stays in the page, and any other is the browser's. */
  linkTo(conversation: string | null, machine?: string): { href: string; onClick(event: MouseEvent): void } {
    return {
      href: onMachine(addressOf(conversation), machine),
      onClick: (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
        event.preventDefault();
        this.go(conversation, machine);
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
