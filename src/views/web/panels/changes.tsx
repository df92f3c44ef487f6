import { type ReactNode, useEffect, useState } from "react";
import type { FileChange } from "../../../protocol/message.ts";
import { messageOf } from "../../../protocol/refusal.ts";
import { messageCount } from "../../../protocol/state.ts";
import { visible } from "../../../protocol/visible.ts";
import { useConversation, useDialogue, useIdle } from "../chat/context.ts";
import { ActionButton } from "../parts/action-button.tsx";
import { Icon } from "../parts/icon.tsx";
import { Diff } from "../text/diff.tsx";

/** With more files than this, they start closed. */
const MOST_OPEN = 8;

export function ChangedFiles(): ReactNode {
  const { connection } = useDialogue();
  // A turn's end and a rewind each leave a notice.
  const moment = useConversation(({ history, notices }) => `${messageCount(history)} ${notices.at(-1)?.id}`);
  const [changes, setChanges] = useState<FileChange[] | string>("Loading…");

  // Any new message may be the result of a change.
  useEffect(() => {
    connection.link?.request("changes/list", {}).then(setChanges, (error) => setChanges(messageOf(error)));
  }, [connection, moment]);
  return typeof changes === "string" ? <p className="muted">{changes}</p> : <ChangeList changes={changes} />;
}

export function ChangeList({ changes }: { changes: FileChange[] }): ReactNode {
  if (changes.length === 0) return <p className="muted">The agent has changed no file in this conversation.</p>;
  return changes.map((change) => <Change key={change.path} change={change} opens={changes.length <= MOST_OPEN} />);
}

function Change({ change, opens }: { change: FileChange; opens: boolean }): ReactNode {
  const dialogue = useDialogue();
  const idle = useIdle();
  const [open, setOpen] = useState(opens);
  return (
    <div className="change">
      <div className="change-head">
        <button type="button" className="line" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name="chevron" />
          <code className="line-text">{visible(change.path)}</code>{" "}
          <span className="counts">
            <ins>+{change.added}</ins> <del>-{change.removed}</del>
          </span>
        </button>
        {change.canTakeBack && idle && (
          <ActionButton
            icon="rewind"
            label={`Take back ${change.path}`}
            onAct={() => dialogue.submitOnce(`/rewind --file ${change.path}`)}
          />
        )}
      </div>
      {open && <Diff diff={change.diff} />}
    </div>
  );
}
