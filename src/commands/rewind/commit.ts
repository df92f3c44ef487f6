import { lstatSync } from "node:fs";
import { join } from "node:path";
import { answerText, askAside } from "../../agent/aside.ts";
import { some } from "../../agent/changes/report.ts";
import { listChanges } from "../../agent/changes/turns.ts";
import type { Conversation } from "../../agent/conversation.ts";
import { isPrompt } from "../../agent/prompt-message.ts";
import { requireLogSeen } from "../../agent/stale.ts";
import { canonical } from "../../config/paths.ts";
import { repositoryRoot } from "../../config/repository.ts";
import { isSecretName } from "../../config/secrets.ts";
import { shellQuote } from "../../protocol/command-lines.ts";
import { typedText } from "../../protocol/message.ts";
import type { Outcome } from "../../protocol/outcome.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { startOf } from "../../tools/text.ts";
import { type Command, type CommandContext, say, wrongUsage } from "../command.ts";

const INSTRUCTIONS =
  "Write a git commit message for these changes: a subject of at most 72 characters, in the style of the earlier " +
  "ones, and a short body only if the reason is not plain. Answer with the message alone.";
const LONGEST_DIFF = 40_000;
const MOST_FILES = 2000;
const MOST_OUTPUT = 4 * 1024 * 1024;
const MODEL_MS = 120_000;
const GIT_MS = 600_000;

/** Commits the files that the agent changed, or if there are none the tracked ones that differ. Other staged files stay staged. */
export async function runCommit(
  { conversation, view, seen }: CommandContext,
  command: Command,
  argument: string,
): Promise<Outcome> {
  const { journal, workspace, turns } = conversation;
  if (!["", "--yes", "-y"].includes(argument)) throw wrongUsage(command);
  if (journal.state.permissions.mode === "plan")
    throw new Refusal("invalid", "Plan mode changes nothing. Choose another with /approvals.");
  const root = repositoryRoot(canonical(workspace.path));
  if (!root) throw new Refusal("invalid", `${workspace.path} is in no git repository.`);
  const git = (...args: string[]): Promise<string> => runGit(conversation, root, args);

  const prepared = await turns.exclusively("/commit", async () => {
    const diffs = new Map(
      (await listChanges(conversation)).map(({ path, diff }) => [join(canonical(workspace.path), path), diff]),
    );
    const status = (await git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"))
      .split("\0")
      .filter(Boolean);
    const changed = status.map((line) => ({ isNew: line.startsWith("??"), path: line.slice(3) }));
    const agents = changed.filter(({ isNew, path }) => diffs.has(join(root, path)) && !(isNew && isSecretName(path)));
    const files = agents.length > 0 ? agents : changed.filter(({ isNew }) => !isNew);
    if (files.length === 0) return null;
    if (files.length > MOST_FILES)
      throw new Refusal("tooLarge", `Over ${MOST_FILES} files have changed. Commit them with git.`);
    const readable = files.filter(({ path }) => !isSecretName(path));
    const tracked = readable.flatMap(({ isNew, path }) => (isNew ? [] : [path]));
    const diff = tracked.length > 0 ? await git("diff", "--no-ext-diff", "HEAD", "--", ...tracked).catch(() => "") : "";
    const made = readable.flatMap(({ isNew, path }) => (isNew ? (diffs.get(join(root, path)) ?? []) : []));
    const paths = files.map(({ path }) => path);
    const subjects = await git("log", "-10", "--format=%s").catch(() => "");
    return { paths, message: await writeMessage(conversation, paths, [diff, ...made].join("\n"), subjects) };
  });
  if (!prepared) return say("There is nothing to commit.");

  const { paths } = prepared;
  let { message } = prepared;
  for (let isAgreed = argument !== ""; !isAgreed; ) {
    const text = `Commit ${some(paths, 20)}, with this message?\n\n${message}`;
    if (!view.interactive) return say(`${text}\n\nNothing was committed. Add --yes to commit.`);
    const choices = [
      { value: "no", key: "n", label: "No" },
      { value: "yes", key: "y", label: "Yes, commit" },
      { value: "edit", key: "e", label: "Edit the message" },
    ];
    const answer = await view.ask({ kind: "choice", text, choices });
    if (answer === "edit")
      message = (await view.ask({ kind: "text", text: "The commit message", initial: message }))?.trim() || message;
    else if (answer !== "yes") return say("Nothing was committed.");
    isAgreed = answer === "yes";
  }
  return turns.exclusively("/commit", async () => {
    requireLogSeen(journal, seen.log);
    const present = paths.filter((path) => lstatSync(join(root, path), { throwIfNoEntry: false }));
    if (present.length > 0) await git("add", "--", ...present);
    const done = await git("commit", "--only", "-m", message, "--", ...paths);
    conversation.changes.tell(
      `The user has committed ${some(paths)}, with the message "${message.split("\n", 1)[0]}".`,
    );
    return say(done.trim());
  });
}

async function writeMessage(
  { journal, models }: Conversation,
  paths: string[],
  diff: string,
  subjects: string,
): Promise<string> {
  const asked = journal.messages
    .filter(isPrompt)
    .slice(-5)
    .map((prompt) => startOf(typedText(prompt), 500));
  const text = [
    `Earlier subjects:\n${subjects}`,
    `What was asked for:\n${asked.join("\n")}`,
    `Files:\n${some(paths, 200)}`,
    `Diff:\n${startOf(diff, LONGEST_DIFF)}`,
  ].join("\n\n");
  const reply = await askAside(
    models.get(),
    journal.store.folder,
    { instructions: INSTRUCTIONS, text },
    AbortSignal.timeout(MODEL_MS),
  );
  const message =
    reply && !reply.metadata?.segue?.cut
      ? answerText(reply)
          .replace(/^```\w*\n(.*)\n```$/s, "$1")
          .replaceAll("\0", "")
          .trim()
      : "";
  if (message === "") throw new Refusal("unavailable", "The model wrote no commit message. Try again.");
  return message;
}

/** In the agent's shell, so that in the sandbox neither a hook nor a nested repository's config runs outside it. */
async function runGit({ workspace: { toolbox } }: Conversation, root: string, args: string[]): Promise<string> {
  const output: Buffer[] = [];
  let size = 0;
  const line = ["git", "--literal-pathspecs", "-C", root, ...args].map(shellQuote).join(" ");
  const { code } = await toolbox.runQuietly(`command ${line}`, AbortSignal.timeout(GIT_MS), (bytes) => {
    size += bytes.length;
    if (size <= MOST_OUTPUT) output.push(bytes);
  });
  const text = Buffer.concat(output).toString();
  if (code !== 0) throw new Refusal("conflict", `git ${args[0]} failed:\n${text.slice(-2000).trim()}`);
  return text;
}
