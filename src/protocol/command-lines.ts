import type { ViewKind } from "./views.ts";

/** Text as one word of a shell's command line. */
export function shellQuote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The command that opens a conversation in a terminal. */
export function openingCommand(id: string, kind: ViewKind, machine?: string): string {
  return `${kind === "tui" ? "segue-tui" : "segue"}${machine ? ` --on ${machine}` : ""} --name ${/^\w[\w.-]*$/.test(id) ? id : shellQuote(id)}`;
}
