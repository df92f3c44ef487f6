import type { Model, ModelRequest } from "../../models/model.ts";
import type { TurnScope } from "../scope.ts";
import { assembleContext } from "./messages.ts";

/** The request for the next step. A provider caches it by its messages, its tools and its settings alike. */
export async function stepRequest(scope: TurnScope, model: Model): Promise<ModelRequest> {
  const { journal, config, workspace, options } = scope;
  const { prompt, entries } = await assembleContext(scope, model.facts.contextWindow);
  const { settings, chat } = config.current;
  return {
    messages: [...prompt, ...entries.map(({ message }) => message)],
    thread: scope,
    tools: workspace.tools().tools,
    format: settings.toolFormat,
    folder: journal.store.folder,
    stream: options.stream ?? settings.stream,
    effort: settings.effort ?? undefined,
    temperature: options.temperature ?? chat.temperature,
    topP: chat.topP,
    maxTokens: options.maxTokens ?? chat.maxTokens,
  };
}
