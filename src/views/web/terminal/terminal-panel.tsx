import { type ReactNode, useEffect, useReducer, useRef, useState } from "react";
import type { TerminalInfo } from "../../../protocol/terminal/frame.ts";
import { useConversation, useDialogue, useStanding } from "../chat/context.ts";
import { useWatched } from "../parts/observable.ts";
import type { Emulator } from "./emulator.ts";
import { TypedAhead } from "./typed-ahead.tsx";

/** What a phone's keyboard lacks: the label, the name and what the key sends. */
const KEYS = [
  ["Esc", "Escape", "\x1b"],
  ["Tab", "Tab", "\t"],
  ["←", "Left", "\x1b[D"],
  ["↓", "Down", "\x1b[B"],
  ["↑", "Up", "\x1b[A"],
  ["→", "Right", "\x1b[C"],
] as const;

/**
 * A terminal of the host's, in the place of the transcript; `null` until the host has named it. The emulator loads when
 * the first one opens.
 */
export function TerminalPanel({ terminal }: { terminal: TerminalInfo | null }): ReactNode {
  const dialogue = useDialogue();
  const isLive = useStanding().kind === "live";
  const hasApproval = useConversation(({ approvals }) => approvals.length > 0);
  const hasQuestion = useWatched(dialogue, ({ questions }) => questions.length > 0);
  const screen = useRef<HTMLDivElement>(null);
  const ahead = useRef<HTMLTextAreaElement>(null);
  const opener = useRef(document.activeElement);
  const [emulator, setEmulator] = useState<Emulator | null>(null);
  const [failure, setFailure] = useState<string | null>(null);
  const [, changed] = useReducer((count: number) => count + 1, 0);

  const id = terminal?.id;

  useEffect(() => {
    ahead.current?.focus();
    return () => void (opener.current instanceof HTMLElement && opener.current.focus());
  }, []);

  useEffect(() => {
    const [element, { link }] = [screen.current, dialogue.connection];
    if (!element || !link || !id) return;
    const leave = (): void => dialogue.showTerminal(null);
    let isOpen = true;
    let opened: Emulator | undefined;
    import("./emulator.ts").then(
      ({ Emulator }) => {
        if (!isOpen) return;
        opened = new Emulator(element, link, id, { changed, leave });
        if (ahead.current?.value) opened.type(ahead.current.value.replaceAll("\n", "\r"));
        setEmulator(opened);
      },
      () => setFailure("The terminal could not be loaded. Reload the page, and try again."),
    );
    return () => {
      isOpen = false;
      opened?.close();
    };
  }, [dialogue, id]);

  const news = [
    failure,
    emulator?.line.hasEnded ? `${emulator.line.problem} Enter goes back.` : emulator?.line.problem,
    !isLive && "The host does not answer.",
    hasApproval && "An approval waits for you.",
    hasQuestion && "A question waits for you.",
  ].find(Boolean);
  return (
    <section className="terminal-panel" aria-label={terminal ? `Terminal ${terminal.name}` : "Terminal"}>
      <div className="terminal-head">
        <h2>{terminal?.name ?? "Opening…"}</h2>
        <span className="muted">{terminal?.about}</span>
        <button type="button" className="button" title="Ctrl+]" onClick={() => dialogue.showTerminal(null)}>
          Go back
        </button>
      </div>
      <p className="terminal-news" role="status">
        {news}
      </p>
      <div className="terminal-screen" ref={screen} />
      {!emulator && <TypedAhead field={ahead} onLeave={() => dialogue.showTerminal(null)} />}
      {/* A tap must leave the focus in the terminal, or the phone's keyboard would close. */}
      <div className="terminal-keys" role="toolbar" aria-label="Keys" onMouseDown={(event) => event.preventDefault()}>
        <button
          type="button"
          className="button"
          aria-pressed={emulator?.holdsControl === true}
          onClick={() => emulator?.holdControl(!emulator.holdsControl)}
        >
          Ctrl
        </button>
        {KEYS.map(([label, name, keys]) => (
          <button key={name} type="button" className="button" aria-label={name} onClick={() => emulator?.type(keys)}>
            {label}
          </button>
        ))}
      </div>
    </section>
  );
}
