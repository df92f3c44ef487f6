import { readServerRecord } from "../../client/server-record.ts";
import type { Places } from "../../config/places.ts";
import { LIFELINE_BEAT_MS } from "../../protocol/web.ts";
import type { CheckedServer } from "./checks.ts";

/** Counted in ticks and not by the clock, or a terminal that was itself suspended would blame the server. */
const MOST_BEATS_MISSED = 3;

/** Says when a server's lifeline goes silent, and when it beats again. A frozen server is the user's to wake or end. */
export class ServerPulse {
  readonly #subject: string;
  readonly #say: (line: string) => void;
  readonly #timer: NodeJS.Timeout;
  #missed = 0;

  constructor(places: Places, server: CheckedServer, say: (line: string) => void) {
    this.#subject = `The server at ${server.url}`;
    this.#say = say;
    this.#timer = setInterval(() => {
      if (++this.#missed === MOST_BEATS_MISSED) say(`${this.#subject} does not answer. ${cure(places, server)}`);
    }, LIFELINE_BEAT_MS);
  }

  heard(text: string): void {
    if (this.#missed >= MOST_BEATS_MISSED) this.#say(`${this.#subject} answers again.`);
    this.#missed = 0;
    // An older server opens its lifeline with a line feed, and sends no beats.
    if (!text.includes(" ")) this.stop();
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}

function cure(places: Places, { url, target }: CheckedServer): string {
  const record = readServerRecord(places);
  if (record?.url !== url) return "Check that it runs, and that the network reaches it.";
  const then = target.onDemand ? ", and another is started" : "";
  return `Resume it with "kill -CONT ${record.pid}", or end it with "kill -9 ${record.pid}"${then}.`;
}
