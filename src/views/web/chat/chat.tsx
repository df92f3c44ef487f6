import { type ReactNode, useEffect, useState } from "react";
import { activityOf } from "../../../protocol/state.ts";
import { isUnfinished } from "../../../protocol/transcript.ts";
import type { Attention } from "../app/attention.ts";
import type { Page } from "../app/page.ts";
import { Connection } from "../connection/connection.ts";
import { Dock } from "../dock/dock.tsx";
import type { Opening } from "../dock/writing.ts";
import { Panel, type PanelName } from "../panels/panel.tsx";
import { useWatched } from "../parts/observable.ts";
import { TerminalPanel } from "../terminal/terminal-panel.tsx";
import { Transcript } from "../transcript/transcript.tsx";
import { DialogueContext } from "./context.ts";
import { Dialogue } from "./dialogue.ts";
import { Header } from "./header.tsx";

interface Props {
  id: string;
  page: Page;
  takeOpening(): Opening | undefined;
}

export function Chat({ id, page, takeOpening }: Props): ReactNode {
  const [dialogue] = useState(() => {
    page.server.whereabouts.note(id, page.router.machine);
    return new Dialogue(new Connection(page.server, id), page);
  });
  const [opening] = useState(takeOpening);
  const [panel, setPanel] = useState<PanelName | null>(null);
  const [finding, setFinding] = useState(false);
  const terminal = useWatched(dialogue, (each) => each.terminal);
  const toggle = (name: PanelName): void => setPanel(panel === name ? null : name);

  useEffect(() => {
    const { connection } = dialogue;
    const stopReporting = reportActivity(connection, page.attention);
    page.outbox.use(connection);
    void connection.renamed().then((name) => name !== null && dialogue.open(name));
    connection.subscribe(() => {
      const { link, isClosed } = connection;
      if (link && !isClosed) page.router.follow(connection.id, link.machine?.name ?? null);
    });
    void connection.open();
    return () => {
      stopReporting();
      connection.close();
      page.attention.show(null);
    };
  }, [dialogue, page.attention, page.outbox, page.router]);

  useEffect(() => {
    // Once the bar is open, the key is the browser's again.
    if (finding) return;
    const find = (event: KeyboardEvent): void => {
      const held = navigator.platform.startsWith("Mac") ? event.metaKey : event.ctrlKey;
      if (event.key !== "f" || !held || !dialogue.connection.link) return;
      event.preventDefault();
      setFinding(true);
    };
    addEventListener("keydown", find);
    return () => removeEventListener("keydown", find);
  }, [dialogue, finding]);

  return (
    <DialogueContext value={dialogue}>
      <main className={panel ? "chat with-panel" : "chat"}>
        <Header page={page} panel={panel} onToggle={toggle} onFind={() => setFinding(true)} />
        <div className="chat-body">
          <Transcript finding={finding} onFindClosed={() => setFinding(false)} />
          <Dock opening={opening} onShowContext={() => toggle("context")} />
        </div>
        {terminal && <TerminalPanel terminal={terminal === "opening" ? null : terminal} />}
        {panel && <Panel key={panel} name={panel} onClose={() => setPanel(null)} />}
      </main>
    </DialogueContext>
  );
}

/** Outside React, which may fold a short turn's start and end into one render. */
function reportActivity(connection: Connection, attention: Attention): () => void {
  return connection.subscribe(() => {
    const { id, state } = connection;
    if (!state) return;
    const [title, activity] = [state.settings.title ?? id, activityOf(state)];
    const { shown } = attention;
    const linked = connection.link !== null;
    const { ended } = state;
    if (shown?.title === title && shown.activity === activity && shown.ended === ended && shown.linked === linked)
      return;
    attention.show({ id, title, activity, ended, linked, unfinished: isUnfinished(state.history.messages) });
  });
}
