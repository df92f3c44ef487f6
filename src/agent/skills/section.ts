import { startOf } from "../../tools/text.ts";
import type { Skill } from "./entries.ts";

export const MOST_SKILLS_LISTED = 200;
/** The descriptions share this many characters. */
const ROOM = 20_000;

/** For the system prompt: names, descriptions and paths, and no body. */
export function skillsSection(skills: Skill[]): string {
  const listed = skills.filter(({ forModel }) => forModel).slice(0, MOST_SKILLS_LISTED);
  if (listed.length === 0) return "";
  const share = Math.floor(ROOM / listed.length);
  return [
    "# Skills",
    "When a task fits one of these, first get its file with `read`, which needs no approval, and follow it. Paths in a skill start from its folder.",
    ...listed.map(({ name, description, path }) => `- ${name}: ${startOf(description, share)} (${path})`),
  ].join("\n");
}
