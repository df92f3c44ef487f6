import { planChange, readConfig } from "../../agent/config.ts";
import { completeLastPath } from "../../commands/complete.ts";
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

function agentFacts(site: Site): AgentFacts {
  // The runtime folder has no config, so it reads as a new conversation.
  const { runtime } = site.places;
  return {
    commands: commands.flatMap(({ name, aliases = [] }) => [name, ...aliases]),
    models: () => knownModels(readConfig(site, runtime).sources),
    recommendedModels: providers.flatMap(({ name, defaultModel }) => (defaultModel ? [`${name}/${defaultModel}`] : [])),
    settings: (folder = runtime) => readConfig(site, folder).settings,
    completePath: (workspace, text) => completeLastPath({ site, state: { settings: { workspace } } }, text),
    check: (change) => void planChange(site, runtime, change),
  };
}
