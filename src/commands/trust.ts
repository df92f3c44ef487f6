import type { Conversation } from "../agent/conversation.ts";
import { trustProject } from "../config/trust.ts";
import { type Asker, type Command, say } from "./command.ts";

export const trust: Command = {
  name: "trust",
  usage: "",
  summary: "Review what the workspace's config would run or redirect",
  needsIdle: true,
  async run({ conversation, view }) {
    conversation.config.reload();
    if (untrustedWarning(conversation) === null) return say("Nothing in this workspace waits for your trust.");
    await askTrust(conversation, view);
    return {};
  },
};

export function untrustedWarning({ config }: Conversation): string | null {
  const { untrusted } = config.current.project;
  if (untrusted.length === 0) return null;
  return `Skipped these untrusted workspace settings (/trust reviews them):\n${bullets(untrusted)}`;
}

/** Returns the answer; `null` when there was none. */
export async function askTrust(conversation: Conversation, view: Asker): Promise<string | null> {
  const { site, config, journal, turns } = conversation;
  const { project, settings } = config.current;
  const answer = await view.ask({
    kind: "choice",
    text: `${project.file ?? settings.workspace} asks for:\n${bullets(project.untrusted)}\nDo you trust it?`,
    choices: [
      { value: "no", key: "n", label: "No, go on without these" },
      { value: "yes", key: "y", label: "Yes, until they change" },
    ],
  });
  if (answer === "yes") {
    trustProject(site.places, project);
    turns.betweenTurns(() => config.reload());
    conversation.measureSoon();
    journal.notice("info", "Trusted the workspace's settings.");
  } else {
    const warning = untrustedWarning(conversation);
    if (warning) journal.notice("warning", warning);
  }
  return answer;
}

function bullets(lines: string[]): string {
  return lines.map((line) => `  - ${line}`).join("\n");
}
