import type { LaunchPrompt } from "../../handover/terminal.ts";
import type { Link } from "../../protocol/link.ts";
import { isCommand } from "../../protocol/outcome.ts";
import type { Sender } from "./sender.ts";

export const isIdle = ({ state }: Link): boolean => !state.turn && state.queue.prompts.every(({ held }) => held);

/**
 * Sends the command line's prompts, taking each out of the list. Prompts queue in the host; a command waits for the
 * turns before it. Resolves with whether the host took them all.
 */
export async function sendInOrder(
  prompts: LaunchPrompt[],
  link: Link,
  sender: Sender,
  isEnding: () => boolean,
): Promise<boolean> {
  let taken = true;
  for (let first = true; prompts[0]; first = false) {
    if (!first && isCommand(prompts[0].text)) await link.until(() => isIdle(link));
    if (isEnding()) break;
    taken = (await sender.send(prompts.shift() as LaunchPrompt)) && taken;
  }
  return taken;
}
