import type { Site as Base } from "../config/site.ts";
import type { HostLaunch, HostStartFailure } from "../protocol/requests.ts";

export interface Site extends Base {
  source: HostLaunch["source"];
  /** Starts a host in another way than as a detached process. */
  startHost?(launch: HostLaunch): Promise<HostStartFailure | null>;
}
