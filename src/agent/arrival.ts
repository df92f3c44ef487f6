import { rmSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { abbreviateHome } from "../config/places.ts";
import { readBytes } from "../config/read.ts";
import { ARRIVAL_FILE, type Arrival } from "../store/departure.ts";
import type { Conversation } from "./conversation.ts";
import { reportingErrors } from "./failure.ts";
import { isInLog } from "./recovery.ts";

/** Takes up a conversation where its last machine left it. The file goes first, so the turn goes on at most once. */
export function arrive({ journal, modes, queue, site, turns, workspace }: Conversation): void {
  const file = join(journal.store.folder, ARRIVAL_FILE);
  const { move, from, left, notes, permissions, turn, due }: Arrival = JSON.parse(`${readBytes(file)}`);
  const content = [
    `This conversation has moved from the machine ${from} to ${hostname()} (${process.platform}).`,
    `The workspace was ${left}, and is now ${workspace.path}. Paths in earlier messages are those of the old machine.`,
    "The repository came as it stood. Ignored files, such as installed dependencies and build output, did not.",
    "The shell is new: its variables, its jobs and any Python or tmux session are gone.",
    ...notes,
  ].join("\n");
  if (!isInLog(journal.messages, move))
    journal.append({ role: "system", content, hide: true, metadata: { segue: { id: move } } });
  rmSync(file);
  const folder = abbreviateHome(workspace.path, site.places.home);
  journal.notice("info", [`The work has arrived in ${folder}.`, ...notes].join("\n"));
  journal.emit({ type: "permissions/changed", permissions });
  modes.set(permissions.mode);
  const waiting = new Map(due.map(({ id, steer }) => [id, { held: false, steer }]));
  queue.show(queue.prompts.map((prompt) => ({ ...prompt, ...waiting.get(prompt.id) })));
  if (turn) reportingErrors(journal, () => turns.goOn({ id: turn, options: {} }));
  turns.next();
}
