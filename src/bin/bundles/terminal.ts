import type { SpareHost } from "../../client/local/spare.ts";
import { findPlaces } from "../../config/places.ts";
import type { Views } from "../../handover/launch.ts";
import type { TerminalKind } from "../../protocol/views.ts";
import { runCommandLine } from "../command-line.ts";
import type { Bundles } from "../load.ts";
import type * as Host from "./host.ts";

/** A host that has not answered by then is still starting, so the view has time to spare. */
const LIVE_HOST_MS = 5;

export function main(kind: TerminalKind, argv: string[], bundles: Bundles, spare?: SpareHost): Promise<number> {
  return runCommandLine(kind, argv, {
    bundles,
    spare,
    loadTerminal: (conversation) => loadTerminal(bundles, conversation),
    startOwnHost: (launch, site) => bundles.load<typeof Host>("host").startHost(launch, site),
  });
}

async function loadTerminal(bundles: Bundles, conversation?: string): ReturnType<Views["loadTerminal"]> {
  const [{ runTerminal }, { screens }] = await Promise.all([
    import("../../views/terminal/session.ts"),
    import("../screens.ts"),
  ]);
  const hosted = new AbortController();
  setTimeout(async () => {
    if (hosted.signal.aborted) return;
    const { rehearse } = await import("../../views/terminal/draw/rehearse.ts");
    const { lastReplies } = await import("../../client/conversations.ts");
    await rehearse(conversation ? lastReplies(findPlaces(process.env), conversation) : [], hosted.signal);
  }, LIVE_HOST_MS);
  return (start) => {
    hosted.abort();
    const cacheShown = (): void => bundles.cacheFor(start.link.view.kind);
    cacheShown();
    start.link.subscribe(({ type }) => type === "views/changed" && cacheShown());
    return runTerminal(start, screens);
  };
}
