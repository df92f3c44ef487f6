import type { Rule } from "../config/rules.ts";
import type { ApprovalMode, Grant } from "../protocol/permissions.ts";

/** What the user holds the tools to. Each is asked at the moment of use, since any can change during a turn. */
export interface Limits {
  mode(): ApprovalMode;
  rules(): Rule[];
  /** From every source, allow rules included. */
  grants(): Grant[];
  allowHosts(): string[] | null;
  /** In a subagent: the selection of tools that holds in place of its config's. */
  tools?(): string[] | undefined;
  /** The variables that the config names as holding keys, and the commands that it has the host run. */
  configured(): { keyNames: string[]; scripts: string[] };
  /** The real places of the skills, which the model may read unasked. */
  skills(): { place: string; isUsers: boolean }[];
  /** Refuses unless confined work may reach this address. It may ask the user. */
  admit(url: URL, signal: AbortSignal): Promise<void>;
}
