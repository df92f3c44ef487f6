import type { ReactNode } from "react";
import { counted } from "../../../protocol/amounts.ts";
import { modeOf } from "../../../protocol/state.ts";
import { useConversation, useDialogue } from "../chat/context.ts";
import { percentUsed } from "../panels/context-picture.tsx";
import { MODE_CHOICES } from "../parts/modes.ts";

/** The model, the approval mode and the context meter. Each opens what changes or explains it. */
export function SettingsBar({ onShowContext }: { onShowContext(): void }): ReactNode {
  const dialogue = useDialogue();
  const model = useConversation(({ settings }) => settings.model);
  const mode = useConversation(modeOf);
  const jobs = useConversation((state) => state.jobs);
  const context = useConversation((state) => state.context);
  const chooseMode = async (): Promise<void> => {
    const chosen = await dialogue.ask({
      kind: "pick",
      text: "When the agent calls a tool",
      items: MODE_CHOICES,
      current: mode,
    });
    if (chosen !== null) await dialogue.submit(`/approvals ${chosen}`);
  };
  if (model === undefined) return <div className="settings" />;

  return (
    <div className="settings">
      <button
        type="button"
        className="chip model"
        title={model ? `Model: ${model}` : undefined}
        onClick={() => (model ? dialogue.pick("/model") : dialogue.submit("/setup"))}
      >
        {model ?? "Connect a model"}
      </button>
      <button
        type="button"
        className={`chip mode-${mode}`}
        title="Approval mode"
        aria-label={`Approvals: ${mode}`}
        onClick={chooseMode}
      >
        <span className="roomy">Approvals: </span>
        {mode}
      </button>
      {!!jobs && <span className="chip">{counted(jobs, "job")}</span>}
      {context && (
        <button type="button" className="chip meter" title="Context window" onClick={onShowContext}>
          <span className="unseen">Context window: </span>
          <svg viewBox="0 0 16 16" aria-hidden="true">
            <circle cx="8" cy="8" r="6" />
            <circle cx="8" cy="8" r="6" pathLength={100} strokeDasharray={`${percentUsed(context)} 100`} />
          </svg>
          {context.measured ? "" : "~"}
          {percentUsed(context)}%
        </button>
      )}
    </div>
  );
}
