import { type Layers, planChange, readLayers, type Surroundings } from "../../agent/settings.ts";
import { commands } from "../../commands/registry.ts";
import type { Site } from "../../config/site.ts";
import { reportFailure } from "../../handover/exit-code.ts";
import { knownModels } from "../../models/catalog.ts";
import { providers } from "../../models/providers/index.ts";
import type { AgentFacts } from "../../server/context.ts";
import { runServer } from "../../server/main.ts";

export function main(argv: string[], programs: string): Promise<number> {
  return runServer(argv, { env: process.env, programs, agentFacts }).then(
    () => 0,
    (error) => reportFailure(error, argv.includes("-v") || argv.includes("--verbose")),
  );
}

function agentFacts({ places, env, cwd }: Site): AgentFacts {
  // The runtime folder has no config, so it reads as a new conversation.
  const around = (folder: string = places.runtime): Surroundings => ({ places, env, cwd, folder });
  const layers = (folder?: string): Layers => readLayers(around(folder));
  return {
    commands: commands.flatMap(({ name, aliases = [] }) => [name, ...aliases]),
    models: () => knownModels(layers().sources),
    recommendedModels: providers.flatMap(({ name, defaultModel }) => (defaultModel ? [`${name}/${defaultModel}`] : [])),
    settings: (folder) => layers(folder).settings,
    check: (change) => void planChange(around(), change),
  };
}
