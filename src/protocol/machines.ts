import { Refusal } from "./refusal.ts";

/** The machine that a view's host is on, when that is not the view's own. `name` is what ssh knows it by. */
export interface FarMachine {
  name: string;
  home: string;
}

/** Sent to a view, before all else, by what connects it to a far host. */
export const MACHINE_NOTIFICATION = "link/machine";

/** Where a conversation went. Once this is on the disk that it left, the other machine owns it. */
export interface Departure {
  move: string;
  /** `ssh` is `null` for the machine on which the move was made, which has no name for itself. */
  to: { id: string; hostname: string; ssh: string | null };
  /** The top of the work, here and there. */
  left: string;
  folder: string;
  /** The log's size, so that a later write to the copy that stayed is noticed. */
  bytes: number;
}

export const nameOf = ({ ssh, hostname }: Departure["to"]): string => ssh ?? hostname;

export class Moved extends Refusal {
  readonly departure: Departure;

  constructor(conversation: string, departure: Departure) {
    const there = nameOf(departure.to);
    super(
      "conflict",
      `${conversation} has moved to ${there}, and the copy here is read-only. segue and the web UI follow it.`,
    );
    this.departure = departure;
  }
}

/** ssh would take a leading dash for an option, and hands the name to a shell in `ProxyCommand`. */
export function checkMachineName(name: string): string {
  if (/^\w[\w.@%:+-]{0,254}$/.test(name)) return name;
  throw new Refusal(
    "invalid",
    `${JSON.stringify(name.slice(0, 80))} is no machine's name. Expected one such as box or me@box.`,
  );
}
