import type { FollowingHosts } from "../../client/machines.ts";
import { Mover } from "../../client/mover.ts";
import type { Link } from "../../protocol/link.ts";
import type { MoveOrder } from "../../protocol/moves.ts";
import type { ApprovalMode } from "../../protocol/permissions.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { warn } from "./printers.ts";

/** Makes a move, and resolves once the link has followed it. */
export async function move(hosts: FollowingHosts, link: Link, order: MoveOrder, mode?: ApprovalMode): Promise<void> {
  const { epoch } = link.state;
  let stop = (): void => {};
  const followed = new Promise<void>((resolve) => {
    stop = link.subscribe((update) => {
      if (update.type === "notice/added") warn(update.notice.text);
      if (link.state.epoch !== epoch || link.status.kind === "resting") resolve();
    });
  });
  try {
    await (await Mover.open(hosts, link.state.id, order, { mode })).run();
    await followed;
  } finally {
    stop();
  }
  if (link.status.kind === "resting") throw new Refusal("unavailable", link.status.problem ?? "The host has ended.");
  for (const { text } of link.state.notices) warn(text);
}
