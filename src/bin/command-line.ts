import type { Command } from "commander";
import { LocalHosts } from "../client/local/hosts.ts";
import type { SpareHost } from "../client/local/spare.ts";
import { FollowingHosts, Machines } from "../client/machines.ts";
import { findPlaces } from "../config/places.ts";
import type { Site } from "../config/site.ts";
import { reportFailure } from "../handover/exit-code.ts";
import { flagSpec } from "../handover/flags.ts";
import { launch, type Views } from "../handover/launch.ts";
import { subcommandSpecs } from "../handover/subcommands/index.ts";
import type { SubcommandContext } from "../handover/subcommands/subcommand.ts";
import { tableLines } from "../protocol/outcome.ts";
import type { TerminalKind } from "../protocol/views.ts";
import { visible } from "../protocol/visible.ts";
import type { StartOwnHost } from "../views/script/run.ts";
import type { Bundles } from "./load.ts";

/** What differs between the bundles that can run a command line. */
export interface Means extends Pick<Views, "loadTerminal"> {
  bundles: Bundles;
  startOwnHost: StartOwnHost;
  spare?: SpareHost;
}

/** Runs `segue` or `segue-tui`, and gives the exit code. */
export async function runCommandLine(kind: TerminalKind, argv: string[], means: Means): Promise<number> {
  const { bundles, loadTerminal, startOwnHost, spare } = means;
  const views: Views = {
    loadTerminal,
    async runScript(start) {
      spare?.dismiss();
      const code = await (await import("../views/script/run.ts")).runScript(start, startOwnHost);
      if (code === 0) bundles.cacheFor("script");
      return code;
    },
  };
  try {
    const { env } = process;
    const site: Site = { places: findPlaces(env), env, cwd: process.cwd(), programs: bundles.folder };
    const hosts = new LocalHosts(site, { source: "terminal", spare });
    const machines = new Machines(site);
    machines.manner = {
      prompts: true,
      mayInstall: async (question) => (await import("../handover/far.ts")).askPlainly(question),
    };
    const context: SubcommandContext = {
      site,
      hostsOn: (machine) => new FollowingHosts(machines, hosts, machine),
      print: (rows) => console.log(tableLines(rows.map((row) => row.map(visible))).join("\n")),
      programs: () => programSpecs(context),
    };
    // `segue --on box ls` must not send "ls" to a model.
    const at = argv[0] === "--on" ? 2 : argv[0]?.startsWith("--on=") ? 1 : 0;
    const subcommand =
      kind === "cli" &&
      /^[a-z]/.test(argv[at] ?? "") &&
      subcommandSpecs(context).find((spec) => spec.name() === argv[at]);
    if (!subcommand) return await launch(kind, argv, machines, hosts, views);
    await subcommand.parseAsync(argv.toSpliced(at, 1), { from: "user" });
    return 0;
  } catch (error) {
    return reportFailure(error, argv.includes("-v") || argv.includes("--verbose"));
  }
}

async function programSpecs(context: SubcommandContext): Promise<Command[]> {
  const cli = flagSpec("cli");
  for (const subcommand of subcommandSpecs(context)) cli.addCommand(subcommand);
  return [cli, flagSpec("tui"), (await import("../server/flags.ts")).serverSpec()];
}
