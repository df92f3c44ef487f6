import { planChange, readConfig } from "../../agent/config.ts";
import { namedFiles } from "../../agent/prompt/mentions.ts";
import { completeMention } from "../../commands/paths.ts";
import { commands } from "../../commands/registry.ts";
import type { Site } from "../../config/site.ts";
import { reportFailure } from "../../handover/exit-code.ts";
import { askServers, knownModels } from "../../models/catalog.ts";
import { providers } from "../../models/providers/index.ts";
import type { AgentFacts } from "../../server/context.ts";
import { runServer } from "../../server/main.ts";

const SERVERS_WAIT_MS = 1000;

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
    async servedModels() {
      const { sources } = readConfig(site, runtime);
      return knownModels(sources, await askServers(sources, AbortSignal.timeout(SERVERS_WAIT_MS)));
    },
    recommendedModels: providers.flatMap(({ name, defaultModel }) => (defaultModel ? [`${name}/${defaultModel}`] : [])),
    settings: (folder = runtime) => readConfig(site, folder).settings,
    completePath: (workspace, text) => completeMention({ workspace, home: site.places.home }, text),
    namedFiles: (workspace, text) => namedFiles(text, workspace, site.places.home),
    check: (change) => void planChange(site, runtime, change),
  };
}
