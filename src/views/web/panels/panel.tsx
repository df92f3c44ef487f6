import { type ReactNode, useEffect, useRef } from "react";
import { useConversation, useDialogue } from "../chat/context.ts";
import { Boundary } from "../parts/boundary.tsx";
import { IconButton } from "../parts/icon.tsx";
import { useWatched } from "../parts/observable.ts";
import { ChangedFiles } from "./changes.tsx";
import { ContextPicture } from "./context-picture.tsx";

const TITLES = { changes: "Changed files", context: "Context window" };
export type PanelName = keyof typeof TITLES;

/** Beside the transcript where there is room, and else in its place. */
export function Panel({ name, onClose }: { name: PanelName; onClose(): void }): ReactNode {
  const context = useConversation((state) => state.context);
  const hasApproval = useConversation(({ approvals }) => approvals.length > 0);
  const hasQuestion = useWatched(useDialogue(), ({ questions }) => questions.length > 0);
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
        <Boundary fallback={<p className="problem">This could not be drawn.</p>}>
          {name === "changes" ? <ChangedFiles /> : context && <ContextPicture context={context} />}
        </Boundary>
      </div>
      {(hasApproval || hasQuestion) && (
        <div className="panel-waiting" role="status">
          {hasApproval ? "An approval" : "A question"} waits for you.
          <button type="button" className="button primary" onClick={close}>
            Show it
          </button>
        </div>
      )}
    </section>
  );
}
