export const VIEW_KINDS = ["cli", "tui", "web", "script", "api", "parent", "editor"] as const;
export type ViewKind = (typeof VIEW_KINDS)[number];
export type TerminalKind = "cli" | "tui";

export const ABILITIES = [
  /** A person is there, and can be asked a question. */
  "answer",
  /** Opens an editor on a text. */
  "edit",
  /** Saves a file on the user's own device. */
  "download",
  /** Has a terminal, to lend to another program or another interface. */
  "terminal",
  /** Is a web page. */
  "page",
  /** Has the user's ssh, to take the conversation to another machine. */
  "move",
] as const;
export type Ability = (typeof ABILITIES)[number];

export const NEEDS = [
  /** The host stays while this view is attached, however long it is idle. */
  "host",
  /** One unbroken run of events: no snapshot in place of some, and no other host in place of this one. */
  "everyEvent",
] as const;
export type Need = (typeof NEEDS)[number];

/** What a view tells the host about itself. Decisions follow `can` and `needs`; `kind` only names the view to people. */
export interface ViewInfo {
  id: string;
  kind: ViewKind;
  can: Ability[];
  needs: Need[];
  /** A terminal that waits on one line while the browser has the conversation. */
  parked: boolean;
  /** Names this one time that the terminal is parked. */
  parking?: string;
}

type Declaration = Pick<ViewInfo, "can" | "needs">;

const TERMINAL: Declaration = { can: ["answer", "edit", "terminal", "move"], needs: ["host"] };

const DECLARATIONS: Record<ViewKind, Declaration> = {
  cli: TERMINAL,
  tui: TERMINAL,
  web: { can: ["answer", "edit", "download", "page", "move"], needs: [] },
  script: { can: ["move"], needs: ["host", "everyEvent"] },
  api: { can: [], needs: [] },
  parent: { can: [], needs: ["host", "everyEvent"] },
  // An editor keeps every thread that it has shown, for days, so it lets their hosts rest as a tab does.
  editor: { can: ["answer", "move"], needs: [] },
};

export function declareView(id: string, kind: ViewKind, parking?: string): ViewInfo {
  return { id, kind, ...DECLARATIONS[kind], parked: parking !== undefined, parking };
}

export function can(view: ViewInfo, ability: Ability): boolean {
  return view.can.includes(ability);
}

export function needs(view: ViewInfo, need: Need): boolean {
  return view.needs.includes(need);
}
