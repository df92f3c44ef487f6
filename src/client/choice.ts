import type { Places } from "../config/places.ts";
import { generateId } from "../store/ids.ts";
import type { Launch } from "./hosts.ts";

/** What the command line says of the conversation to open. `workspace` narrows a `resume` that names none. */
export interface Choice {
  name?: string;
  resume: boolean;
  workspace?: string;
}

export async function chooseConversation(places: Places, { name, resume, workspace }: Choice): Promise<Launch> {
  if (name !== undefined) return { conversation: name, expect: resume ? "existing" : undefined };
  if (!resume) return { conversation: generateId(places) };
  // A view that needs no list starts its host sooner without the code for one.
  const { newestConversation } = await import("./conversations.ts");
  return { conversation: newestConversation(places, workspace), expect: "existing" };
}
