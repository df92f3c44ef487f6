import { type ReactNode, useMemo } from "react";
import { promptParts } from "../../../protocol/named-files.ts";
import { type Row, unmarkedText } from "../../../protocol/transcript.ts";
import { useDialogue, useIdle } from "../chat/context.ts";
import { actOnTurn, editPrompt, forkAfter, retryReply } from "../chat/message-actions.ts";
import { ActionButton } from "../parts/action-button.tsx";
import { CopyButton } from "../parts/copy-button.tsx";
import { Icon } from "../parts/icon.tsx";
import { LongText } from "../text/long-text.tsx";
import { Markdown } from "../text/markdown.tsx";
import { Attachments } from "./attachments.tsx";
import { Disclosure } from "./disclosure.tsx";

const CUTS = {
  interrupted: "Interrupted here.",
  failed: "The reply broke off here.",
  crashed: "The host was lost here.",
};

export function Prompt({ row }: { row: Extract<Row, { kind: "user" }> }): ReactNode {
  const dialogue = useDialogue();
  const idle = useIdle();
  const { typed, attached, names } = useMemo(() => promptParts(row.message), [row.message]);
  return (
    <>
      <div className="prompt">
        <span className="unseen">You: </span>
        <LongText text={typed} lines={14} />
        {attached && (
          <Disclosure id={row.key} line={<span className="line-text">Attached: {names.join(", ")}</span>}>
            <pre className="output">
              <LongText text={attached} lines={60} />
            </pre>
          </Disclosure>
        )}
        <Attachments message={row.index} files={row.files} />
      </div>
      <div className="actions">
        <CopyButton text={typed} label="Copy prompt" />
        {idle && (
          <>
            <ActionButton icon="edit" label="Edit prompt" onAct={() => editPrompt(dialogue, row)} />
            <ActionButton icon="fork" label="Fork from here" onAct={() => forkAfter(dialogue, row.id)} />
            <ActionButton icon="rewind" label="Rewind" onAct={() => actOnTurn(dialogue, "/rewind", row.id)} />
          </>
        )}
      </div>
    </>
  );
}

export function Reply({ row, closing }: { row: Extract<Row, { kind: "assistant" }>; closing: boolean }): ReactNode {
  const dialogue = useDialogue();
  const idle = useIdle();
  const cut = row.message?.metadata?.segue?.cut;
  return (
    <>
      <Markdown text={unmarkedText(row)} growing={row.message === null} />
      {closing && (
        <div className="actions">
          {cut && <span className="cut">{CUTS[cut]}</span>}
          <CopyButton text={unmarkedText(row)} label="Copy reply" />
          {idle && (
            <>
              <ActionButton icon="retry" label="Retry" onAct={() => retryReply(dialogue, row)} />
              <ActionButton icon="fork" label="Fork from here" onAct={() => forkAfter(dialogue, row.id)} />
            </>
          )}
        </div>
      )}
    </>
  );
}

/** The line that a turn ends in, which opens its diff. */
export function TurnChanges({ text, prompt }: { text: string; prompt: string }): ReactNode {
  const dialogue = useDialogue();
  return (
    <button
      type="button"
      className="line"
      title="Show this turn's changes"
      onClick={() => actOnTurn(dialogue, "/diff", prompt)}
    >
      <Icon name="diff" /> <span className="line-text">{text}</span>
    </button>
  );
}
