import type { Environment } from "../../config/places.ts";

/** What the programs that tools start may see of the host's environment. */
export function shellEnvironment(env: Environment): Environment {
  const isPrivate = (name: string): boolean => name === "GPTME_SERVER_TOKEN" || name === "SEGUE_SUPERVISED";
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isPrivate(name)));
}

/** With no terminal these would wait, or fail in a way that is hard to read. */
export const UNATTENDED = {
  TERM: "dumb",
  PAGER: "cat",
  GIT_PAGER: "cat",
  EDITOR: "false",
  VISUAL: "false",
  GIT_EDITOR: "false",
  GIT_TERMINAL_PROMPT: "0",
  SSH_ASKPASS_REQUIRE: "never",
  PYTHONUNBUFFERED: "1",
};
