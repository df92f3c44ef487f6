import type { Site } from "../../config/site.ts";
import { startHost } from "../../host/start.ts";
import type { moveSide } from "../../move/side.ts";
import type { Bundles } from "../load.ts";

export { runDetached as main, startHost } from "../../host/start.ts";

/** For `segue -n`. It is here because a script's host runs in its process, and one bundle loads sooner than two. */
export async function runScript(argv: string[], bundles: Bundles): Promise<number> {
  const loadTerminal = (): Promise<never> => Promise.reject(new Error("A script has no terminal interface."));
  return (await import("../command-line.ts")).runCommandLine("cli", argv, {
    bundles,
    loadTerminal,
    startOwnHost: startHost,
  });
}

/** For `segue-link`. It is here because a move takes much of what a host does. */
export async function openMoveSide(site: Site): Promise<ReturnType<typeof moveSide>> {
  return (await import("../../move/side.ts")).moveSide(site);
}
