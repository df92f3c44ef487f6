import { planChange, readConfig } from "../../agent/config.ts";
import { namedFiles } from "../../agent/prompt/mentions.ts";
import { Library } from "../../agent/skills/library.ts";
import type { Command } from "../../commands/command.ts";
import { completeName } from "../../commands/complete.ts";
import { ownCommands } from "../../commands/own.ts";
import { completeMention } from "../../commands/paths.ts";
import { commandNames, commands } from "../../commands/registry.ts";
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
  const own = async ({ folder = runtime, workspace }: { folder?: string; workspace?: string }): Promise<Command[]> => {
    const config = readConfig(site, folder, workspace ? { workspace } : {});
    // A host names the broken files.
    return ownCommands(
      await new Library(
        site.places,
        () => config,
        () => {},
      ).catalog(),
      commands,
    );
  };
  return {
    commands: commandNames,
    ownCommands: own,
    models: () => knownModels(readConfig(site, runtime).sources),
    async servedModels() {
      const { sources } = readConfig(site, runtime);
      return knownModels(sources, await askServers(sources, AbortSignal.timeout(SERVERS_WAIT_MS)));
    },
    recommendedModels: providers.flatMap(({ name, defaultModel }) => (defaultModel ? [`${name}/${defaultModel}`] : [])),
    settings: (folder = runtime) => readConfig(site, folder).settings,
    complete: async (workspace, text) =>
      text.startsWith("/")
        ? completeName(await own({ workspace }), text)
        : completeMention({ workspace, home: site.places.home }, text),
    namedFiles: (workspace, text) => namedFiles(text, workspace, site.places.home),
    check: (change) => void planChange(site, runtime, change),
  };
}
