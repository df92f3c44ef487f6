import type { Hosts } from "../../../client/hosts.ts";
import type { Controls } from "../input/controls.ts";
import type { Lookout } from "./lookout.ts";

/** The first keys, and the first prompt, go ahead of the watch. */
const AFTER_FIRST_FRAME_MS = 200;

/** What a terminal knows of the live conversations. It outlasts a move between them, and loads nothing until used. */
export class Overview {
  onChange: () => void = () => {};
  readonly #hosts: Hosts;
  readonly #closed = new AbortController();
  #loading: Promise<Lookout> | undefined;
  #lookout: Lookout | undefined;

  constructor(hosts: Hosts) {
    this.#hosts = hosts;
  }

  /** For a screen with a status bar, once it is drawn. */
  watchSoon(): void {
    if (!this.#loading) setTimeout(() => this.#watch(), AFTER_FIRST_FRAME_MS).unref();
  }

  /** How many conversations wait for the user, beside this one. */
  waiting(here: string): number {
    return this.#lookout?.waiting(here).length ?? 0;
  }

  /** Resolves once the list is open. `go` is called if the user picks another conversation. */
  async offer({ dialogs, composer }: Controls, here: string, go: (id: string) => void): Promise<void> {
    const [lookout, { overviewDialog }] = await Promise.all([this.#watch(), import("./dialog.ts")]);
    // The list is of use without the frozen hosts too.
    lookout.findSilent().catch(() => {});
    await lookout.ready;
    void dialogs
      .open<string>((close) => overviewDialog(lookout, here, close, (text) => composer.insert(text)))
      .then((id) => id !== null && id !== here && go(id));
  }

  /** The list as it is now, for a screen that prints. */
  async rows(here: string): Promise<string[][]> {
    const [lookout, { overviewRows }] = await Promise.all([this.#watch(), import("../../../protocol/overview.ts")]);
    await Promise.all([lookout.ready, lookout.findSilent()]);
    return overviewRows(lookout.live, here);
  }

  close(): void {
    this.#closed.abort();
  }

  #watch(): Promise<Lookout> {
    this.#loading ??= import("./lookout.ts").then(({ Lookout }) => {
      this.#lookout = new Lookout(this.#hosts, () => this.onChange(), this.#closed.signal);
      return this.#lookout;
    });
    return this.#loading;
  }
}
