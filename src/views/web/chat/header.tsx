import type { ReactNode } from "react";
import type { ViewInfo } from "../../../protocol/views.ts";
import { visible } from "../../../protocol/visible.ts";
import type { Page } from "../app/page.ts";
import type { PanelName } from "../panels/panel.tsx";
import { Icon } from "../parts/icon.tsx";
import { Menu } from "../parts/menu.tsx";
import { useWatched } from "../parts/observable.ts";
import { baseName } from "../parts/words.ts";
import { useConversation, useDialogue } from "./context.ts";
import { ParentLink } from "./parent-link.tsx";

const VIEW_NAMES = {
  cli: "CLI",
  tui: "TUI",
  web: "another tab",
  script: "a script",
  api: "an API client",
  parent: "its parent",
  editor: "an editor",
};

interface Props {
  page: Page;
  panel: PanelName | null;
  onToggle(panel: PanelName): void;
  onFind(): void;
}

export function Header({ page, panel, onToggle, onFind }: Props): ReactNode {
  const dialogue = useDialogue();
  const { id } = dialogue.connection;
  const settings = useConversation((state) => state.settings);
  const views = useConversation((state) => state.views) ?? [];
  const ownView = useWatched(dialogue.connection, ({ link }) => link?.view.id);
  const machine = useWatched(dialogue.connection, ({ link }) => link?.machine?.name);
  const othersWait = useWatched(page.attention, ({ wanting }) => [...wanting.keys()].some((other) => other !== id));
  const company = describeViews(views.filter((view) => view.id !== ownView));
  const command = (label: string, text: string) => ({ label, hint: text, run: () => dialogue.submitOnce(text) });
  const rename = async (): Promise<void> => {
    const title = await dialogue.ask({ kind: "text", text: "Title", initial: settings?.title ?? "" });
    if (title?.trim()) await dialogue.submit(`/rename ${title}`);
  };

  return (
    <header className="chat-head">
      <a className={`icon-button narrow-only${othersWait ? " badged" : ""}`} {...page.router.linkTo(null)}>
        <Icon name="back" />
        <span className="unseen">All conversations</span>
      </a>
      <div className="chat-title">
        <h1>{settings?.title ?? id}</h1>
        <p title={settings?.workspace}>
          <ParentLink />
          {machine && <strong>{machine}:</strong>}
          {settings && baseName(settings.workspace)} {settings?.branch && `on ${visible(settings.branch)} `}
          {company && <span className="company">{company}</span>}
        </p>
      </div>
      {ownView && (
        <>
          <button
            type="button"
            className="bar-button"
            aria-label="Changed files"
            aria-pressed={panel === "changes"}
            onClick={() => onToggle("changes")}
          >
            <Icon name="diff" />
            <span className="wide-only">Changed files</span>
          </button>
          <Menu
            icon="terminal"
            label="Continue in terminal"
            spelled
            items={[command("Full screen", "/restart tui"), command("Command line", "/restart cli")]}
          />
          <Menu
            icon="more"
            label="More"
            items={[
              { label: "Find in conversation", run: onFind },
              { label: "Rename", hint: "/rename", run: rename },
              ...(settings?.branch ? [command("Merge the worktree", "/merge")] : []),
              command("Fork", "/fork"),
              command("Save as Markdown", "/export md"),
              command("Save as HTML", "/export html"),
              command("Delete", "/delete"),
            ]}
          />
        </>
      )}
    </header>
  );
}

function describeViews(views: ViewInfo[]): string {
  const active = [...new Set(views.filter(({ parked }) => !parked).map(({ kind }) => VIEW_NAMES[kind]))];
  if (active.length > 0) return `Also in ${active.join(", ")}`;
  return views.length > 0 ? "Terminal parked" : "";
}
