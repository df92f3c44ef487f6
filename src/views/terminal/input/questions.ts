import { isCommand, type Question } from "../../../protocol/outcome.ts";
import { exact } from "../../../protocol/visible.ts";
import { hang, linesOf, span } from "../text/line.ts";
import type { Composer } from "./composer.ts";
import { type Close, type Dialog, keyHints, listLines, moved, type Reading } from "./dialog.ts";
import { Editor } from "./editor.ts";

/** A question never traps the user: what is typed and is no answer is sent as usual. */
export interface Bypass {
  composer: Composer;
  send(text: string): void;
}

export function questionReading(text: string): Reading {
  return {
    subject: {},
    lines: ({ width, soft }) =>
      linesOf(text).flatMap((line, at) =>
        hang([span(at === 0 ? "? " : "  ", "accent", "bold")], [span(exact(line))], soft ? Infinity : width),
      ),
  };
}

/** An answer is confirmed with Enter, so that a prompt that begins with a choice's key is not taken for it. */
export function choiceDialog(
  { text, choices }: Extract<Question, { kind: "choice" }>,
  { composer, send }: Bypass,
  close: Close<string>,
): Dialog {
  const reading = questionReading(text);
  // A draft that lies in the composer is left alone; words that are being typed go on where they are.
  const own = composer.text !== "" && !composer.isTyping ? new Editor() : null;
  const editor = own ?? composer.editor;
  const entries = choices.map(({ key, label }, at) => ({ label: `${key ?? at + 1}  ${label}` }));
  let selected = 0;
  const meant = (): number => {
    const typed = editor.text.trim().toLowerCase();
    if (typed === "") return selected;
    return choices.findIndex(({ key, value }, at) => [key, value.toLowerCase(), `${at + 1}`].includes(typed));
  };
  return {
    panel: (width, rows) => ({
      reading,
      options: listLines(entries, meant(), width, rows),
      field: { editor, placeholder: "Enter confirms · Esc dismisses" },
    }),
    handle(key) {
      const next = editor.text === "" ? moved(selected, choices.length, key) : null;
      if (next !== null) selected = next;
      else if (key.name === "enter") {
        const choice = choices[meant()];
        const typed = editor.text;
        if (own) own.set("");
        else composer.take();
        close(choice?.value ?? null);
        if (!choice) send(typed);
      } else return own ? own.handle(key) : composer.handle(key);
      return true;
    },
    closed() {
      if (own?.text) composer.insert(`\n${own.text}`);
    },
  };
}

export interface TextAsk {
  reading: Reading;
  /** Shown above the field, where the reading is about something else. */
  label?: string;
  initial?: string;
  secret?: boolean;
  /** A sentence is the answer even if it begins with a slash, as "/login must stay" does. */
  takesSentence?: boolean;
  /** Says why an answer is no longer wanted, once that is so. */
  lapsed?(): string | null;
}

const LAPSED_HINTS: [string, string][] = [
  ["Enter", "moves this to your draft"],
  ["Esc", "closes"],
];

export function textDialog(
  { reading, label, initial, secret, takesSentence, lapsed }: TextAsk,
  { composer, send }: Bypass,
  close: Close<string>,
): Dialog {
  const editor = new Editor(initial);
  const hints: [string, string][] = [
    ["Enter", label ?? "answers"],
    ["Esc", "cancels"],
  ];
  if (initial) hints.push(["Ctrl+J", "new line"], ["Ctrl+G", "$EDITOR"]);
  return {
    panel(width) {
      const why = lapsed?.();
      const field = { editor, secret };
      if (!why) return { reading, options: keyHints(hints, width), field };
      return { options: [...hang([], [span(why, "warning")], width), ...keyHints(LAPSED_HINTS, width)], field };
    },
    closed() {
      if (lapsed?.() && editor.text.trim() !== "" && editor.text !== initial) composer.remember(editor.text);
    },
    handle(key) {
      if (key.name !== "enter") return editor.handle(key);
      // A key may begin with a slash too, and must not be shown as an unknown command.
      const mayBypass = !initial && !(takesSentence && editor.text.trim().split(/\s+/).length > 2);
      const bypasses = mayBypass && isCommand(editor.text) && (!secret || /^\/[a-z]{2,12}( |$)/.test(editor.text));
      close(bypasses ? null : editor.text);
      if (bypasses) send(editor.text);
      return true;
    },
  };
}
