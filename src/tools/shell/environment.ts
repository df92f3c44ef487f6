import type { Environment } from "../../config/places.ts";

/** What the programs that tools start may see of the host's environment. */
export function shellEnvironment(env: Environment): Environment {
  const isPrivate = (name: string): boolean => name === "GPTME_SERVER_TOKEN" || name === "SEGUE_SUPERVISED";
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isPrivate(name)));
}
