import { type DialMode, Link } from "../protocol/link.ts";
import type { ViewKind } from "../protocol/views.ts";
import { dialHost, type Launch } from "./dial.ts";
import type { Site } from "./site.ts";

/** Attaches a view. The launch's settings apply once, to a new host or a live one, and never to a later one. */
export async function openLink(site: Site, launch: Launch, kind: ViewKind, mode: DialMode = "open"): Promise<Link> {
  const { conversation, settings = {} } = launch;
  let next = launch;
  const link = await Link.open(
    {
      conversation,
      kind,
      cwd: site.cwd,
      async dial(dialMode) {
        const channel = await dialHost(site, next, dialMode);
        next = { conversation, expect: "existing" };
        return channel;
      },
    },
    mode,
  );
  try {
    // A host that was started with these finds nothing to change.
    if (Object.values(settings).some((value) => value !== undefined)) await link.request("settings/change", settings);
    return link;
  } catch (error) {
    link.close();
    throw error;
  }
}
