import { type ReactNode, useEffect, useRef } from "react";
import { useConversation } from "../chat/context.ts";
import { IconButton } from "../parts/icon.tsx";
import { ChangedFiles } from "./changes.tsx";
import { ContextPicture } from "./context-picture.tsx";

const TITLES = { changes: "Changed files", context: "Context window" };
export type PanelName = keyof typeof TITLES;

/** Beside the transcript where there is room, and else in its place. */
export function Panel({ name, onClose }: { name: PanelName; onClose(): void }): ReactNode {
  const context = useConversation((state) => state.context);
  const body = useRef<HTMLDivElement>(null);
  const opener = useRef(document.activeElement);
  useEffect(() => body.current?.focus(), []);
  const close = (): void => {
    onClose();
    // On a narrow screen the opener shows again only once the panel has gone.
    requestAnimationFrame(() => opener.current instanceof HTMLElement && opener.current.focus());
  };
  return (
    <section className="panel" aria-label={TITLES[name]} onKeyDown={({ key }) => key === "Escape" && close()}>
      <div className="panel-head">
        <h2>{TITLES[name]}</h2>
        <IconButton icon="close" label="Close the panel" onClick={close} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it */}
      <div className="panel-body" ref={body} tabIndex={0}>
        {name === "changes" ? <ChangedFiles /> : context && <ContextPicture context={context} />}
      </div>
    </section>
  );
}
