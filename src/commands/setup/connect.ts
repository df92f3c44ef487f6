import { tryModel } from "../../agent/aside.ts";
import type { Conversation } from "../../agent/conversation.ts";
import { hasKeptPrompt } from "../../agent/failure.ts";
import { saveUserSettings } from "../../config/user.ts";
import type { Model } from "../../models/model.ts";
import { providers } from "../../models/providers/index.ts";
import type { Provider } from "../../models/providers/provider.ts";
import { resolveModel } from "../../models/resolve.ts";
import { newId } from "../../protocol/id.ts";
import type { Question } from "../../protocol/outcome.ts";
import { messageOf } from "../../protocol/refusal.ts";
import type { Asker } from "../command.ts";
import { Cancelled, Interview, type Talk } from "./interview.ts";

const TOUR = { value: "tour", label: "None yet: take the scripted tour" };
const WHICH_PROVIDER: Question = {
  kind: "choice",
  text: "Connect a model. Which provider?",
  // The tour comes before the rarer providers, so that a small terminal shows it.
  choices: providers.flatMap(({ name, label }) => [{ value: name, label }, ...(name === "local" ? [TOUR] : [])]),
};

/** Asks for a provider and what it needs, tries the answers with one request, and only then saves them. */
export async function connect(conversation: Conversation, view: Asker): Promise<void> {
  const { journal } = conversation;
  for (;;) {
    const chosen = await askUntilModelChanges(conversation, view, WHICH_PROVIDER);
    if (chosen === "tour") {
      conversation.change({ model: "tour" });
      journal.notice("info", "Send any message to begin the tour.");
    }
    const provider = providers.find(({ name }) => name === chosen);
    if (!provider) return;
    try {
      return await connectTo(provider, conversation, view);
    } catch (error) {
      if (error instanceof Cancelled) return journal.notice("info", "Set-up was cancelled, and nothing was saved.");
      journal.notice("error", `${messageOf(error)}\nNothing was saved.`);
    }
  }
}

async function connectTo(provider: Provider, conversation: Conversation, view: Asker): Promise<void> {
  const { journal, config, turns } = conversation;
  const talk: Talk = {
    async ask(question) {
      const answer = await view.ask(question);
      if (answer === null) throw new Cancelled();
      return answer;
    },
    wait: (work) => stoppably(conversation, work),
  };
  const interview = new Interview(provider, config.current.sources, talk);
  const name = await interview.hold();
  await interview.attempt(async (signal) => {
    const model = resolveModel(name, interview.sources);
    journal.notice("info", `Trying ${model.id}…`);
    await tryModel(model, journal.store.folder, signal);
    if (signal.aborted) return;
    // All this happens as the wait ends, and so before a prompt that was queued meanwhile.
    save(conversation, model, interview.settings);
    turns.betweenTurns(() => config.reload());
    conversation.change({ model: model.id });
    turns.betweenTurns(() => hasKeptPrompt(journal) && turns.goOn({ id: newId(), options: {} }));
  });
}

function save({ site, journal }: Conversation, model: Model, answers: Record<string, string>): void {
  const settings = { ...answers, MODEL: model.id };
  const file = saveUserSettings(site.places, settings);
  journal.notice("info", `${model.id} answers. Saved in ${file}, which only you can read.`);
  for (const [name, value] of Object.entries(settings)) {
    const override = [`GPTME_${name}`, name].find((variable) => site.env[variable] && site.env[variable] !== value);
    if (override) journal.notice("warning", `${override} is set in the environment, and overrides the saved value.`);
  }
}

/** The question is withdrawn if another view settles it. */
async function askUntilModelChanges(
  { journal, state }: Conversation,
  view: Asker,
  question: Question,
): Promise<string | null> {
  const settled = new AbortController();
  const { model } = state.settings;
  const stop = journal.subscribe(() => journal.state.settings.model !== model && settled.abort());
  return view.ask(question, settled.signal).finally(stop);
}

/** Runs work as a turn where one can begin, so that every view shows it and can stop it, and prompts queue behind it. */
async function stoppably<Value>(
  { turns, state }: Conversation,
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value> {
  if (turns.busy || state.settings.workspaceMissing) return work(new AbortController().signal);
  return new Promise((resolve, reject) => {
    turns.start({ id: newId(), options: {} }, async ({ signal }) => {
      const [outcome] = await Promise.allSettled([work(signal)]);
      turns.betweenTurns(() => {
        if (signal.aborted) reject(new Cancelled());
        else if (outcome.status === "fulfilled") resolve(outcome.value);
        else reject(outcome.reason);
      });
      return { kind: signal.aborted ? "interrupted" : "done" };
    });
  });
}
