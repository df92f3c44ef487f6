import type { FollowingHosts } from "../client/machines.ts";
import type { Site } from "../config/site.ts";
import type { Link } from "../protocol/link.ts";
import type { TerminalKind } from "../protocol/views.ts";

export interface LaunchPrompt {
  text: string;
  piped?: string;
}

/** What a terminal's interfaces begin with. */
export interface TerminalStart {
  site: Site;
  hosts: FollowingHosts;
  link: Link;
  kind: TerminalKind;
  /** Those of the first interface. Only `verbose` outlasts a switch. */
  flags: { inline?: boolean; showHidden?: boolean; verbose?: boolean };
  prompts: LaunchPrompt[];
  openConversation(id: string): Promise<Link>;
}

export type TerminalEnd =
  { kind: "exit"; code: number } | { kind: "restart"; interface: TerminalKind; conversation: string };
