import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readBytes } from "../../config/read.ts";
import { replaceFile } from "../../config/write.ts";
import { counted } from "../../protocol/amounts.ts";
import { newId } from "../../protocol/id.ts";
import type { Message } from "../../protocol/message.ts";
import { indexOfId, lastId } from "../../protocol/message-ids.ts";
import { messageOf, Refusal } from "../../protocol/refusal.ts";
import { applyChanges } from "../../snapshots/apply.ts";
import { fromRaw } from "../../snapshots/files.ts";
import { type FileHistory, historiesOf, keyOf, rootOf, standingRewinds, storeOf } from "../../snapshots/history.ts";
import { changeSetsOf, type Plan, planTakingBack } from "../../snapshots/take-back.ts";
import { type Cut, type Rewind, readUnfinished, type Span } from "../../store/ledger.ts";
import { shownPath } from "../../tools/paths.ts";
import type { Parts } from "../scope.ts";
import { missedIn, OVERLAP, some } from "./report.ts";
import { filesChangedAfter } from "./turns.ts";

/** What the user asks to have taken back. */
export interface Wish {
  spans: Span[];
  /** Only this file. */
  only?: FileHistory;
  /** The first message to go, and the text for the composer. */
  cut?: Omit<Cut, "last">;
  /** In place of the others: the rewind to reverse. */
  reverses?: Rewind;
}

/** A wish as it would be carried out now. */
export interface Proposal {
  wish: Wish;
  plan: Plan;
  /** What will change, a line for each thing. It is empty if nothing will. */
  lines: string[];
  /** What will not change, though the user may expect it to. */
  caveats: string[];
}

const MOST_LISTED = 30;

export function lastRewind({ changes }: Parts): Rewind {
  const last = standingRewinds(changes.ledger.entries).findLast(({ sets, cut }) => sets.length > 0 || cut);
  if (!last) throw new Refusal("missing", "There is no rewind to undo.");
  return last;
}

export async function propose(parts: Parts, wish: Wish): Promise<Proposal> {
  const { journal, changes, workspace } = parts;
  const { archive } = changes;
  const { spans, only, cut, reverses } = wish;
  const files = reverses
    ? historiesOf(
        archive,
        reverses.sets.map((set) => ({ ...set, kind: "span", id: "", index: 0, began: reverses.at, missed: [] })),
      )
    : historiesOf(archive, spans).filter((file) => !only || keyOf(file) === keyOf(only));
  const plan = await planTakingBack(archive, files);
  const name = ({ file }: { file: FileHistory }): string => shownPath(file.place, workspace.path);
  const listed = plan.reversals.map((each) => {
    const verb = each.to === null ? "delete" : each.from === null ? "bring back" : "restore";
    return `${verb} ${name(each)}${each.merged ? ", keeping your edits" : ""}`;
  });
  const going = cut
    ? journal.messages.slice(indexOfId(journal.messages, cut.from)).filter(({ hide }) => !hide).length
    : 0;
  const returning =
    reverses && canReturn(parts, reverses) ? removedBy(parts, reverses).filter(({ hide }) => !hide).length : 0;
  const missed = only ? [] : missedIn(spans);
  return {
    wish,
    plan,
    lines: [
      ...listed.slice(0, MOST_LISTED),
      ...(listed.length > MOST_LISTED ? [`and ${counted(listed.length - MOST_LISTED, "more file")}`] : []),
      ...(going > 0
        ? [`remove ${counted(going, "message")}${cut?.draft ? ", and put the prompt in the composer" : ""}`]
        : []),
      ...(returning > 0 ? [`put ${counted(returning, "message")} back`] : []),
    ],
    caveats: [
      ...plan.left.slice(0, MOST_LISTED).map((each) => `${name(each)} is left as it is: ${each.why}.`),
      ...(plan.left.length > MOST_LISTED ? [`So are ${counted(plan.left.length - MOST_LISTED, "more file")}.`] : []),
      ...(missed.length > 0 ? [`Not taken back: ${some(missed)}.`] : []),
      ...(spans.some(({ overlapped }) => overlapped) ? [OVERLAP] : []),
      ...(reverses?.cut && returning === 0
        ? ["The messages cannot come back, since the conversation has gone on."]
        : []),
    ],
  };
}

/** Carries a proposal out, unless the files have changed so that it would do something else. No turn may run meanwhile. */
export async function carryOut(parts: Parts, shown: Proposal): Promise<string[]> {
  const { journal, changes, workspace } = parts;
  const { archive, ledger } = changes;
  const stores = new Set(shown.plan.reversals.map(({ file }) => file.store));
  const leaving = await Promise.all([...stores].map((name) => storeOf(archive, name).enter()));
  try {
    const { wish, plan, lines } = await propose(parts, shown.wish);
    if (`${lines}` !== `${shown.lines}`)
      throw new Refusal("conflict", "The files have changed since that was shown, so nothing was done. Ask again.");
    const { spans, only, cut, reverses } = wish;
    const at = cut ? indexOfId(journal.messages, cut.from) : -1;
    const rewind: Rewind = {
      kind: "rewind",
      id: newId(),
      at: Date.now(),
      sets: await changeSetsOf(archive, plan),
      spans: spans.map(({ id }) => id),
      except: plan.left.map(({ file }) => keyOf(file)),
      only: only && keyOf(only),
      cut: cut && { ...cut, last: lastId(journal.messages.slice(0, at)) },
      reverses: reverses?.id,
      news: newsOf(parts, wish, plan, workspace.path),
    };
    if (cut) replaceFile(removedFile(parts, rewind), JSON.stringify(journal.messages.slice(at)));
    // From here on the rewind happens: if this host is killed, the next one finishes it.
    ledger.setUnfinished(rewind);
    return await finish(parts, rewind);
  } finally {
    for (const leave of leaving) leave();
  }
}

/** Finishes what a killed host left: a span or a rewind. */
export async function recoverChanges(parts: Parts): Promise<void> {
  const { journal, changes } = parts;
  const { work, aliveUntil = 0 } = readUnfinished(changes.ledger.folder) ?? {};
  try {
    if (!work || changes.ledger.entries.some((entry) => "id" in entry && entry.id === work.id))
      changes.ledger.setUnfinished(null);
    else if (work.kind === "rewind") {
      const problems = await finish(parts, work);
      journal.notice(
        "warning",
        ["The last host was lost in the middle of a rewind, which is finished now.", ...problems].join("\n"),
      );
    } else await (await changes.recorder()).recover(work, aliveUntil).finally(() => changes.ledger.setUnfinished(null));
  } catch (error) {
    journal.notice("warning", `What the last host was changing could not be closed off: ${messageOf(error)}`);
  }
}

/** Each step can be repeated. Returns what could not be done. */
async function finish(parts: Parts, rewind: Rewind): Promise<string[]> {
  const { changes, workspace } = parts;
  const { archive, ledger } = changes;
  const reversed = ledger.entries.find(
    (entry): entry is Rewind => entry.kind === "rewind" && entry.id === rewind.reverses,
  );
  const began = ledger.entries.find(
    (entry): entry is Span => entry.kind === "span" && rewind.spans.includes(entry.id),
  )?.began;
  const failures = [];
  for (const set of rewind.sets)
    failures.push(...(await applyChanges(archive, set, began ?? reversed?.at ?? rewind.at)));
  if (rewind.cut) cutLog(parts, rewind.cut);
  if (reversed) restoreLog(parts, reversed);
  ledger.add({ ...rewind, except: [...(rewind.except ?? []), ...failures.map(keyOf)] });
  ledger.setUnfinished(null);
  if (reversed) rmSync(removedFile(parts, reversed), { force: true });
  return failures.map(
    (failure) =>
      `${shownPath(join(rootOf(archive, failure), fromRaw(failure.path)), workspace.path)} is left as it is: ${failure.why}.`,
  );
}

function cutLog(parts: Parts, { from, draft }: Cut): void {
  const { journal } = parts;
  const typed = journal.state.draft.text;
  // First, so that at no moment is the prompt in neither place.
  if (draft && !typed.startsWith(draft)) setDraft(parts, typed === "" ? draft : `${draft}\n${typed}`);
  const at = indexOfId(journal.messages, from);
  if (at >= 0) journal.rewrite(journal.messages.slice(0, at), { cause: "undo" });
}

function restoreLog(parts: Parts, rewind: Rewind): void {
  const { journal } = parts;
  if (!canReturn(parts, rewind)) return;
  journal.rewrite([...journal.messages, ...removedBy(parts, rewind)], { cause: "restore" });
  if (journal.state.draft.text === rewind.cut?.draft) setDraft(parts, "");
}

function setDraft({ journal, autosave }: Parts, text: string): void {
  journal.emit({
    type: "draft/changed",
    draft: { ...journal.state.draft, text, id: newId(), revision: newId(), by: null },
  });
  autosave.flush();
}

function canReturn(parts: Parts, rewind: Rewind): boolean {
  return !!rewind.cut && rewind.cut.last === lastId(parts.journal.messages) && existsSync(removedFile(parts, rewind));
}

function removedBy(parts: Parts, rewind: Rewind): Message[] {
  return JSON.parse(readBytes(removedFile(parts, rewind)).toString());
}

function removedFile({ changes }: Parts, { id }: Rewind): string {
  return join(changes.ledger.folder, "segue-rewound", `${id}.json`);
}

function newsOf(parts: Parts, { spans, cut, reverses }: Wish, { reversals, left }: Plan, workspace: string): string {
  const names = (files: { file: FileHistory }[]): string =>
    some(
      files.map(({ file }) => shownPath(file.place, workspace)),
      MOST_LISTED,
    );
  const staying =
    cut && spans.length === 0 ? filesChangedAfter(parts, indexOfId(parts.journal.messages, cut.from) - 1) : [];
  return [
    reverses
      ? "The user has undone the last rewind."
      : cut && "The user has rewound the conversation, and you no longer see the turns that were taken back.",
    reversals.length > 0 &&
      `${reverses ? "Your changes are back in" : "The user has taken back your changes to"} these files: ${names(reversals)}. Read them again before you rely on them.`,
    left.length > 0 && `These were left as they were: ${names(left)}.`,
    staying.length > 0 && `What you changed in those turns is still in these files: ${some(staying, MOST_LISTED)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
