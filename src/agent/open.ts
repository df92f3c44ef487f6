import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Site } from "../config/site.ts";
import { keptFile, tooLateForWorktree, UNFINISHED_MERGE } from "../config/worktree.ts";
import type { Message } from "../protocol/message.ts";
import { isConfined } from "../protocol/permissions.ts";
import { isRefusal, Refusal } from "../protocol/refusal.ts";
import type { HostLaunch, WorktreeStart } from "../protocol/requests.ts";
import type { Settings } from "../protocol/state.ts";
import { type ChatChanges, checkChatPatch } from "../store/chat-config.ts";
import { ConversationStore } from "../store/conversation-store.ts";
import { ARRIVAL_FILE, requireOwned } from "../store/departure.ts";
import { isDiskFull } from "../store/disk.ts";
import { conversationExists, folderOf } from "../store/ids.ts";
import { UNFINISHED_FILE } from "../store/ledger.ts";
import { parentFinder } from "../store/parents.ts";
import { readLog } from "../store/read.ts";
import { NOTHING_SAVED, peekSaved } from "../store/saved.ts";
import type { WorktreeWish } from "../worktrees/create.ts";
import { planChange, Reading, readConfig } from "./config.ts";
import { openingMessage } from "./context/messages.ts";
import { Conversation } from "./conversation.ts";
import { reportingErrors } from "./failure.ts";
import { requireWorkspace } from "./gate.ts";
import { requireMode } from "./modes.ts";
import { recover } from "./recovery.ts";
import { requireNoChangeOfRights } from "./subagents/lineage.ts";

/** Takes the lock and opens a conversation, or begins it. All is checked first, so a refusal leaves nothing behind. */
export async function openConversation(site: Site, launch: HostLaunch): Promise<Conversation> {
  const { conversation: id, settings = {}, seed } = launch;
  const { places } = site;
  const folder = folderOf(places, id);
  requireOwned(places, id);
  if (launch.expect === "existing" && !conversationExists(places, id)) {
    throw new Refusal("missing", `There is no conversation named ${id}. "segue ls" lists them.`);
  }
  if (seed?.config) checkChatPatch(places, seed.config);
  const recordedKin = seed?.kin ?? peekSaved(folder).kin;
  // One whose parent is gone is an ordinary conversation, as the lists have it.
  const kin = seed?.kin ?? (recordedKin && parentFinder(places)(id) ? recordedKin : undefined);
  const reading = new Reading(places);
  const settingsWith = (coming: ChatChanges): Settings => readConfig(site, folder, coming, reading).settings;
  if (kin && launch.settings) requireNoChangeOfRights(kin.parent, settings, settingsWith({}).workspace);
  let changes: ChatChanges = launch.settings ? planChange(site, folder, settings, reading) : {};
  const wish = launch.worktree && (await wishForWorktree(site, launch, launch.worktree));
  // A conversation that has its worktree already stays there.
  if (launch.worktree && !wish) delete changes.workspace;
  if (launch.source === "script") requireWorkspace(settingsWith(changes), "Pass -w with a directory to go on in.");

  const hadFolder = existsSync(folder);
  if (isConfined(settings.approvalMode))
    await requireMode({ site }, settingsWith(changes).workspace, settings.approvalMode);

  const notes: string[] = [];
  let notify = (text: string): void => void notes.push(text);
  const store = new ConversationStore(places, id, (text) => notify(text));
  try {
    // The last host may have let go between the first look and the lock.
    requireOwned(places, id);
    const isNew = !store.tail && store.messages.length === 0;
    if (!isNew && launch.expect === "new") throw new Refusal("conflict", `Conversation already exists: ${id}`);
    // First, since a list must never show a subagent without its parent, and a worktree takes a while.
    if (isNew && kin) store.save({ ...NOTHING_SAVED, ...kin });
    if (isNew && seed?.config) store.patchConfig(seed.config);
    if (isNew && wish) {
      const workspace = await (await import("./worktree.ts")).enterWorktree(site, wish);
      // Saved first, so that nothing of the conversation ever starts in the checkout.
      store.updateConfig({ workspace });
      changes = { ...changes, workspace };
    }
    const conversation = new Conversation(store, site, reading);
    const { journal, config } = conversation;
    conversation.autosave.kin = recordedKin;
    if (kin) conversation.lineage = new (await import("./subagents/live-lineage.ts")).LiveLineage(conversation, kin);
    // The turn reports a failure.
    if (isConfined(launch.comingMode))
      await conversation.workspace.toolbox.prepareMode(launch.comingMode).catch(() => {});
    notify = (text) => journal.notice("warning", text);
    for (const note of notes) notify(note);

    // With no saved format, gptme wrote its calls as Markdown.
    const hasReply = (log: readonly Message[]): boolean => log.some(({ role }) => role === "assistant");
    const unformatted =
      !config.current.chat.toolFormat && (hasReply(journal.state.history.messages) || hasReply(store.messages));
    const adopts = unformatted && config.current.settings.toolFormat === "tool";
    if (isNew) config.saveFirst(changes);
    else config.save(changes, reading);
    if (adopts && !changes.toolFormat) saveSoon(conversation, { toolFormat: "markdown" }, reading);

    if (isNew) await begin(conversation, seed);
    else await recover(conversation);
    // A script prints the warnings that it finds as it attaches, and shows no history.
    if (store.tail && launch.source === "script") reportingErrors(journal, () => journal.catchUp());
    if (existsSync(join(store.folder, UNFINISHED_FILE)))
      await (await import("./changes/rewind.ts")).recoverChanges(conversation);
    const worktree = reading.worktree(conversation.state.settings.workspace);
    if (worktree && existsSync(keptFile(worktree, UNFINISHED_MERGE)))
      await (await import("./worktree.ts")).recoverMerge(conversation, worktree);
    if (settings.approvalMode) conversation.modes.choose(settings.approvalMode);
    if (settings.maxCost) conversation.change({ maxCost: settings.maxCost });

    if (isDiskFull(folder)) {
      const cure = "You can read the conversation, but nothing can be added until you free some space.";
      journal.notice("warning", `The disk that holds ${folder} is full. ${cure}`);
    }
    if (isNew && launch.source !== "script" && conversation.state.settings.model === "tour")
      journal.notice("info", "Send any message to begin the tour.");

    const { lacking } = conversation.workspace.tools();
    if (lacking.length > 0)
      journal.notice("warning", `Segue lacks these tools of this conversation: ${lacking.join(", ")}.`);
    if (existsSync(join(store.folder, ARRIVAL_FILE))) (await import("./arrival.ts")).arrive(conversation);
    return conversation;
  } catch (error) {
    try {
      if (wish && store.messages.length === 0) await (await import("../worktrees/remove.ts")).removeWorktrees(site, id);
      // A full disk must not leave an empty conversation in the list.
      if (!hadFolder && store.messages.length === 0) store.remove();
    } finally {
      store.close();
    }
    throw error;
  }
}

/** `null` for a conversation that has begun in a worktree. Refuses any other that has begun, and an unfit workspace. */
async function wishForWorktree(site: Site, launch: HostLaunch, from: WorktreeStart): Promise<WorktreeWish | null> {
  const { conversation: id, settings: { workspace = site.cwd } = {} } = launch;
  const folder = folderOf(site.places, id);
  if (conversationExists(site.places, id) && readLog(folder).messages.length > 0) {
    if (readConfig(site, folder).settings.branch) return null;
    throw tooLateForWorktree(id);
  }
  if (workspace === "@log") throw new Refusal("invalid", "A worktree needs a git repository, and -w @log is in none.");
  await (await import("../worktrees/create.ts")).requireCheckout(site, workspace);
  return { id, workspace, from };
}

/** For a change that the user did not ask for: a disk that refuses it does not keep the conversation shut. */
function saveSoon({ config, journal }: Conversation, changes: ChatChanges, reading: Reading): void {
  try {
    config.save(changes, reading);
  } catch (error) {
    if (!isRefusal(error, "storage")) throw error;
    journal.postpone(() => config.save(changes));
  }
}

async function begin(conversation: Conversation, seed: HostLaunch["seed"]): Promise<void> {
  const { journal } = conversation;
  const given = seed?.prompt === undefined ? null : { role: "system", content: seed.prompt, pinned: true, hide: true };
  journal.append(given ?? (await openingMessage(conversation)));
  for (const message of seed?.messages ?? []) journal.append(message);
}
