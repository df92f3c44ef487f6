import { type ReactNode, useEffect, useMemo, useReducer } from "react";
import { AttachmentPreview, type PreviewSource, shortSize } from "../../../protocol/named-files.ts";
import { Icon, IconButton } from "../parts/icon.tsx";

/** What the prompt would attach, and what it names but would not. */
export function NamedFiles({ source, text }: { source: PreviewSource; text: string }): ReactNode {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const preview = useMemo(() => new AttachmentPreview(source, redraw), [source]);
  useEffect(() => preview.follow(text), [preview, text]);
  useEffect(() => () => preview.follow(""), [preview]);
  const leaveOut = (path: string, out: boolean): void => void source.leaveOut(path, out).then(redraw, redraw);

  const { files } = preview;
  if (files.length === 0) return null;
  return (
    <ul className="attachments named" aria-label="Files that the message names">
      {files.map(({ name, path, bytes, fault, leftOut }) => (
        <li key={path} className={fault || leftOut ? "file unsent" : "file"}>
          {!fault && !leftOut && <Icon name="clip" />}
          <span>{name}</span>
          <small>{fault ? `not attached: ${fault}` : leftOut ? "left out" : shortSize(bytes)}</small>
          {!fault && (
            <IconButton
              icon={leftOut ? "clip" : "close"}
              label={`${leftOut ? "Attach" : "Leave out"} ${name}`}
              onClick={() => leaveOut(path, !leftOut)}
            />
          )}
        </li>
      ))}
    </ul>
  );
}
