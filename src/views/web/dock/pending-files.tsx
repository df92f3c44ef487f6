import { type ReactNode, useEffect, useRef, useState } from "react";
import { Icon, IconButton } from "../parts/icon.tsx";
import { useWatched } from "../parts/observable.ts";
import type { Composing } from "./composing.ts";

/** The files that will go with the next prompt. One dropped anywhere on the page joins them. */
export function PendingFiles({ writing }: { writing: Composing }): ReactNode {
  const files = useWatched(writing, (source) => source.files);
  const [dragging, setDragging] = useState(false);

  useEffect(() => {
    const unmounted = new AbortController();
    const follow = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setDragging(event.type === "dragover" || (event.type === "dragleave" && event.relatedTarget !== null));
      if (event.type === "drop") writing.attach(event.dataTransfer.files);
    };
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, follow, { signal: unmounted.signal });
    return () => unmounted.abort();
  }, [writing]);

  if (files.length === 0 && !dragging) return null;
  return (
    <div className="attachments">
      {files.map(({ id, name, ready, fault }) => (
        <span key={id} className={fault ? "file unsent" : "file"}>
          {ready ? <Icon name="clip" /> : <span className="spinner" />}
          <span>{name}</span>
          {fault && <small>only its path is sent: {fault}</small>}
          <IconButton icon="close" label={`Remove ${name}`} onClick={() => writing.detach(id)} />
        </span>
      ))}
      {dragging && <span className="file drop">Drop to attach</span>}
    </div>
  );
}

export function AttachButton({ writing }: { writing: Composing }): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <IconButton icon="clip" label="Attach files" onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          writing.attach(target.files ?? []);
          target.value = "";
        }}
      />
    </>
  );
}
