import { hostFiles, type Places } from "../../config/places.ts";
import type { Link } from "../../protocol/link.ts";
import { warn } from "./printers.ts";

const GIVE_UP_SECONDS = 60;
/** The link shows silence after one late answer, which a script that was itself held up explains too. */
const WARN_AFTER_MS = 500;

export function hostEnded({ state, machine }: Link, places: Places): string {
  const where = state.closed || machine ? "" : ` Its error log is ${hostFiles(places, state.id).log}.`;
  return `The host ended before the turn did.${where}`;
}

/**
 * Waits for work that needs the host, and gives `null`. If the host stays silent for a minute, or is silent when the
 * script is cut short, it gives the reason for not waiting longer.
 */
export async function unlessGivenUp(work: Promise<unknown>, link: Link, cutShort: AbortSignal): Promise<string | null> {
  const timers: NodeJS.Timeout[] = [];
  const silence = `The host of ${link.state.id} does not answer.`;
  const outlook = (): string =>
    link.machine
      ? `Its turn may go on. "segue ps --on ${link.machine.name}" tells.`
      : `If it wakes, it stops this script's turn. "segue ps" gives its PID.`;
  let giveUp = (): void => {};
  const givenUp = new Promise<string>((resolve) => {
    giveUp = () => resolve(`${silence} ${outlook()}`);
  });
  const look = (): void => {
    const isCutOff = link.machine !== null && link.status.kind === "reconnecting";
    if (!link.silent && !isCutOff) timers.splice(0).forEach(clearTimeout);
    else if (cutShort.aborted) giveUp();
    else if (timers.length === 0) {
      timers.push(
        setTimeout(() => warn(`${silence} Waiting up to ${GIVE_UP_SECONDS} s for it.`), WARN_AFTER_MS),
        setTimeout(giveUp, GIVE_UP_SECONDS * 1000),
      );
    }
  };
  const unsubscribe = link.subscribe(look);
  cutShort.addEventListener("abort", look);
  try {
    return await Promise.race([work.then(() => null), givenUp]);
  } finally {
    unsubscribe();
    cutShort.removeEventListener("abort", look);
    timers.forEach(clearTimeout);
  }
}
