import type { Site } from "../../config/site.ts";
import type { moveSide } from "../../move/side.ts";

export { runDetached as main, startHost } from "../../host/start.ts";

/** For `segue-link`. It is here because a move takes much of what a host does. */
export async function openMoveSide(site: Site): Promise<ReturnType<typeof moveSide>> {
  return (await import("../../move/side.ts")).moveSide(site);
}
