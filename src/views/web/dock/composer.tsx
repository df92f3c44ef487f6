import { type ReactNode, type RefObject, useMemo } from "react";
import { DOUBLE_PRESS_MS } from "../../../protocol/draft.ts";
import { hostsPreview } from "../../../protocol/named-files.ts";
import { useConversation, useDialogue } from "../chat/context.ts";
import { ActionButton } from "../parts/action-button.tsx";
import { IconButton } from "../parts/icon.tsx";
import { focusUnlessTouch } from "../parts/keys.ts";
import { useWatched } from "../parts/observable.ts";
import { MessageField } from "./message-field.tsx";
import { AttachButton } from "./pending-files.tsx";
import { SettingsBar } from "./settings-bar.tsx";
import type { Writing } from "./writing.ts";

interface Props {
  writing: Writing;
  field: RefObject<HTMLTextAreaElement | null>;
  /** When a question last gave the focus back. */
  answeredAt: RefObject<number>;
  /** The up arrow was pressed with nothing typed. */
  onLeaveUp(): void;
  onShowContext(): void;
}

export function Composer({ writing, field, answeredAt, onLeaveUp, onShowContext }: Props): ReactNode {
  const dialogue = useDialogue();
  const text = useWatched(writing, (source) => source.text);
  const hasFiles = useWatched(writing, ({ files }) => files.length > 0);
  const turn = useConversation((state) => state.turn?.id);
  const busy = turn !== undefined;
  const link = useWatched(dialogue.connection, (connection) => connection.link);
  const completer = useMemo(
    () => link && ((before: string) => link.request("input/complete", { text: before })),
    [link],
  );
  const preview = useMemo(() => link && hostsPreview(link), [link]);
  // Another view can leave a file out too.
  useConversation(({ draft }) => draft.leftOut?.join("\n"));
  const interrupt = async (): Promise<void> => {
    const isStopping = link?.pending.some(({ method }) => method === "turn/interrupt");
    if (turn && !isStopping) await dialogue.request("turn/interrupt", { turn });
  };
  const otherAction = (key: string): (() => unknown) | null => {
    if (key === "Escape" && busy) return interrupt;
    return key === "ArrowUp" && text === "" ? onLeaveUp : null;
  };

  return (
    <div className="composer">
      <MessageField
        writing={writing}
        field={field}
        rows={1}
        placeholder={busy ? "Queue a message" : "Message, or / for commands"}
        completer={completer}
        preview={preview}
        onSend={() => (writing.typedLast || Date.now() - answeredAt.current >= DOUBLE_PRESS_MS) && writing.send()}
        otherAction={otherAction}
      />
      <div className="composer-bar">
        <AttachButton writing={writing} />
        <SettingsBar onShowContext={onShowContext} />
        {busy && <ActionButton key={turn} className="round" icon="stop" label="Stop" onAct={interrupt} />}
        <IconButton
          className="round primary"
          icon="up"
          label="Send"
          disabled={text.trim() === "" && !hasFiles}
          onClick={() => {
            focusUnlessTouch(field.current);
            void writing.send();
          }}
        />
      </div>
    </div>
  );
}
