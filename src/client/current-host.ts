import { tryJson } from "../protocol/json.ts";
import type { LineChannel } from "../protocol/lines.ts";
import type { DialMode } from "../protocol/link.ts";
import { MACHINE_NOTIFICATION } from "../protocol/machines.ts";
import { failureText } from "../protocol/peer.ts";
import type { Hosts, Launch } from "./hosts.ts";

/** A refusal is short. A longer first text is a snapshot, which is not worth parsing twice. */
const LONGEST_REFUSAL = 4000;

/**
 * Dials for a view. If the host refuses the view's handshake as that of another version, the host is replaced and the
 * handshake goes to its successor. The view sees only the outcome, so a browser's needs no part in this.
 */
export async function dialCurrentHost(
  hosts: Hosts,
  launch: Launch,
  mode: DialMode,
  signal?: AbortSignal,
): Promise<LineChannel> {
  let host = await hosts.dial(launch, mode, signal);
  /** What the view has sent before the host's first word; `null` after that. */
  let opening: string[] | null = [];
  let closed = false;
  const { machine } = hosts;

  const replace = async (): Promise<LineChannel> => {
    const { conversation } = launch;
    host.close();
    await (await import("./retire.ts")).retireOldHost(hosts, conversation);
    // Even if the view has gone, since only a host that recovers takes over the approval mode and the shell's state.
    return hosts.dial({ conversation, expect: "existing" }, "recover");
  };

  const listen: LineChannel["listen"] = (onText, onClose) => {
    let replaced = false;
    if (machine)
      queueMicrotask(() => onText(JSON.stringify({ jsonrpc: "2.0", method: MACHINE_NOTIFICATION, params: machine })));
    const hear = (text: string): void => {
      const refused = opening && refusedHandshake(opening[0], text);
      if (!refused) {
        opening = null;
        onText(text);
        return;
      }
      replaced = true;
      replace().then(
        (successor) => {
          host = successor;
          host.listen(onText, onClose);
          if (closed) host.close();
          else for (const sent of opening ?? []) host.send(sent);
          opening = null;
        },
        (error) => {
          onText(failureText(refused.id, error));
          onClose();
        },
      );
    };
    host.listen(
      (text) => replaced || hear(text),
      () => replaced || onClose(),
    );
  };

  return {
    listen,
    send(text) {
      opening?.push(text);
      host.send(text);
    },
    close() {
      closed = true;
      host.close();
    },
    pause: () => host.pause(),
    resume: () => host.resume(),
  };
}

function refusedHandshake(sent: string | undefined, answer: string): { id: number } | null {
  if (sent === undefined || answer.length > LONGEST_REFUSAL) return null;
  const reply = tryJson(answer) as { id: number; error?: { data?: { kind?: string } } } | undefined;
  if (reply?.error?.data?.kind !== "conflict") return null;
  return (tryJson(sent) as { method?: string } | undefined)?.method === "view/attach" ? reply : null;
}
