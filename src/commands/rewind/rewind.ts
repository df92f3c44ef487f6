import { some } from "../../agent/changes/report.ts";
import { lastRewind } from "../../agent/changes/rewind.ts";
import { filesIn, nthLastPrompt, type Prompt, promptsOf, spansSince } from "../../agent/changes/turns.ts";
import { requireLogSeen } from "../../agent/stale.ts";
import { typedText } from "../../protocol/message.ts";
import type { Outcome } from "../../protocol/outcome.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { historiesOf, isSpan, joined, spansByPrompt } from "../../snapshots/history.ts";
import type { Span } from "../../store/ledger.ts";
import { shownPath } from "../../tools/paths.ts";
import { oneLine, shortened } from "../../tools/text.ts";
import { type Command, type CommandContext, parseCount, say, table, wrongUsage } from "../command.ts";
import { typedPath } from "../paths.ts";
import { rewindAsking } from "./confirm.ts";

const MOST_OFFERED = 30;
const FLAGS = ["--files", "--messages", "--yes", "-y"];

export async function runRewind(context: CommandContext, command: Command, argument: string): Promise<Outcome> {
  const { conversation } = context;
  // A path may hold spaces, so it is all that follows.
  const [, before = "", file, yesAfter] = /^(.*?)(?:(?:^|\s)--file(?:\s+|=|$)(.*?)(\s+--yes)?)?$/s.exec(argument) ?? [];
  const given = before
    .toLowerCase()
    .split(/\s+/)
    .filter((word) => word !== "");
  const [which, ...extra] = given.filter((word) => !FLAGS.includes(word));
  const agreed = given.includes("--yes") || given.includes("-y") || yesAfter !== undefined;
  const [onlyFiles, onlyMessages] = [given.includes("--files"), given.includes("--messages")];
  const isUndo = which === "undo";
  if (
    extra.length > 0 ||
    (onlyMessages && file !== undefined) ||
    (isUndo && (onlyFiles || onlyMessages || file !== undefined))
  )
    throw wrongUsage(command);
  if (isUndo)
    return rewindAsking(context, { spans: [], reverses: lastRewind(conversation) }, "undo the last rewind", agreed);

  const named = which === undefined ? null : nthLastPrompt(conversation, parseCount(command, which));
  const off =
    (await conversation.changes.recorder()).offReason ??
    conversation.changes.ledger.entries.findLast((entry) => entry.kind === "off")?.reason;
  const takesFiles = onlyFiles || !onlyMessages;
  const notes = off && takesFiles ? [`Rewind was off, so some or all changes to files stay: ${off}.`] : [];
  if (file !== undefined)
    return rewindFile(
      context,
      named ? spansSince(conversation, named) : conversation.changes.ledger.entries.filter(isSpan),
      file,
      agreed,
    );

  const prompt = named ?? (await pickPrompt(context));
  if (!("id" in prompt)) return prompt;
  const text = typedText(prompt.message);
  const wish = {
    spans: takesFiles && conversation.changes.archive.git ? spansSince(conversation, prompt) : [],
    cut: onlyMessages || !onlyFiles ? { from: prompt.id, draft: text } : undefined,
  };
  return rewindAsking(context, wish, `go back to before "${shortened(oneLine(text), 60)}"`, agreed, notes);
}

/** With no one to ask, the turns as a table. */
async function pickPrompt({ conversation, view, seen }: CommandContext): Promise<Prompt | Outcome> {
  const turns = spansByPrompt(conversation.changes.ledger.entries);
  const latest = promptsOf(conversation).slice(-MOST_OFFERED).reverse();
  if (latest.length === 0) return say("There is no prompt to go back to.");
  const rows = latest.map(({ id, message }, at) => [
    `${at + 1}`,
    shortened(oneLine(typedText(message)), 50),
    some(filesIn(conversation, turns.get(id) ?? []), 3),
  ]);
  if (!view.interactive) return table(rows);
  const choices = rows.map(([value = "", text, files]) => ({
    value,
    label: files ? `${text}  (${files})` : `${text}`,
  }));
  const answer = await view.ask({ kind: "choice", text: "Go back to before which prompt?", choices });
  if (answer === null) return {};
  requireLogSeen(conversation.journal, seen.log);
  return latest[Number(answer) - 1] ?? {};
}

async function rewindFile(context: CommandContext, spans: Span[], typed: string, agreed: boolean): Promise<Outcome> {
  const { conversation, view } = context;
  const files = historiesOf(conversation.changes.archive, spans).filter((file) => joined(file).length > 0);
  const names = files.map(({ place }) => shownPath(place, conversation.workspace.path));
  if (files.length === 0) return say("The agent has changed no file that can be taken back.");
  const choices = names.slice(0, 10 * MOST_OFFERED).map((name) => ({ value: name, label: name }));
  const name =
    typed || (await view.ask({ kind: "choice", text: "Take back the agent's changes to which file?", choices }));
  if (name === null) return view.interactive ? {} : table(names.map((each) => [each]));
  const only = files.find(({ place }, at) => names[at] === name || place === typedPath(conversation, name));
  if (!only)
    throw new Refusal("missing", `The agent has made no change to ${name} that can be taken back. /diff lists them.`);
  return rewindAsking(context, { spans, only }, "take back the agent's changes to one file", agreed);
}
