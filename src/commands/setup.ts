import { askAside } from "../agent/aside.ts";
import type { Conversation } from "../agent/conversation.ts";
import { saveUserSettings } from "../config/user.ts";
import { discoverModels } from "../models/catalog.ts";
import type { Model } from "../models/model.ts";
import { providers } from "../models/providers/index.ts";
import { type ModelSources, resolveModel } from "../models/resolve.ts";
import { messageOf, Refusal } from "../protocol/refusal.ts";
import type { Asker, Command } from "./command.ts";

const OLLAMA_ADDRESS = "http://localhost:11434/v1";
const TRIAL_MS = 60_000;

export const setup: Command = {
  name: "setup",
  usage: "",
  summary: "Connect a model: a provider's key, or a local server",
  async run({ conversation, view }) {
    if (!view.interactive) throw new Refusal("invalid", "/setup needs an interface to ask in.");
    await connectModel(conversation, view);
    return {};
  },
};

/** Asks for a provider and its key or address, tries them with one request, and only then saves them. */
export async function connectModel(conversation: Conversation, view: Asker): Promise<void> {
  const { site, journal, config, turns } = conversation;
  for (;;) {
    const chosen = await view.ask({
      kind: "choice",
      text: "Connect a model. Which provider?",
      choices: [
        ...providers.map(({ name, label }) => ({ value: name, label })),
        { value: "tour", label: "None yet: take the scripted tour" },
      ],
    });
    if (chosen === "tour") {
      conversation.change({ model: "tour" });
      journal.notice("info", "Send any message to begin the tour.");
    }
    const provider = providers.find(({ name }) => name === chosen);
    if (!provider) return;
    try {
      const { sources } = config.current;
      const settings = provider.name === "local" ? await askLocal(view, sources) : await askKey(view, provider);
      if (!settings) return;
      const model = resolveModel(settings.MODEL, withSettings(sources, settings));
      journal.notice("info", `Trying ${model.id}…`);
      await tryModel(model, journal.store.folder);

      const file = saveUserSettings(site.places, { ...settings, MODEL: model.id });
      journal.notice("info", `${model.id} answers. Saved in ${file}, which only you can read.`);
      turns.betweenTurns(() => config.reload());
      conversation.change({ model: model.id });
      const { env } = site;
      for (const [name, value] of Object.entries({ ...settings, MODEL: model.id })) {
        const override = [`GPTME_${name}`, name].find((variable) => env[variable] && env[variable] !== value);
        if (override)
          journal.notice("warning", `${override} is set in the environment, and overrides the saved value.`);
      }
      return;
    } catch (error) {
      journal.notice("error", `${messageOf(error)}\nNothing was saved.`);
    }
  }
}

export async function tryModel(model: Model, folder: string): Promise<void> {
  const signal = AbortSignal.timeout(TRIAL_MS);
  await askAside(model, folder, { instructions: "This is a connection test.", text: "Say OK.", retries: 0 }, signal);
  if (signal.aborted) throw new Refusal("unavailable", `${model.id} did not answer within ${TRIAL_MS / 1000} seconds.`);
}

type Answers = Record<string, string> & { MODEL: string };

async function askKey(view: Asker, { name, label, keySetting }: (typeof providers)[number]): Promise<Answers | null> {
  const key = (await view.ask({ kind: "text", text: `Your ${label} API key`, secret: true }))?.trim();
  return key && keySetting ? { MODEL: name, [keySetting]: key } : null;
}

async function askLocal(view: Asker, sources: ModelSources): Promise<Answers | null> {
  const usual = sources.lookup("OPENAI_BASE_URL") ?? OLLAMA_ADDRESS;
  const typed = (await view.ask({ kind: "text", text: `The server's address (Enter for ${usual})` }))?.trim();
  if (typed === undefined) return null;
  const address = { OPENAI_BASE_URL: typed === "" ? usual : /^https?:\/\//i.test(typed) ? typed : `http://${typed}` };
  const served = await discoverModels("local", withSettings(sources, address)).catch(() => []);
  const choices = served.map((name) => ({ value: name, label: name }));
  const name = await view.ask(
    choices.length > 0 ? { kind: "choice", text: "Which model?", choices } : { kind: "text", text: "The model's name" },
  );
  return name?.trim() ? { ...address, MODEL: `local/${name.trim().replace(/^local\//, "")}` } : null;
}

function withSettings(sources: ModelSources, settings: Record<string, string>): ModelSources {
  return { ...sources, lookup: (name) => settings[name] ?? sources.lookup(name) };
}
