import type { Environment, Places } from "../config/places.ts";
import type { HostLaunch, HostStartFailure } from "../protocol/requests.ts";

/** Where a view runs, and what a host that it starts inherits. */
export interface Site {
  places: Places;
  env: Environment;
  cwd: string;
  /** The folder of the built programs. */
  programs: string;
  source: HostLaunch["source"];
  /** Starts a host in another way than as a detached process. */
  startHost?(launch: HostLaunch): Promise<HostStartFailure | null>;
}
