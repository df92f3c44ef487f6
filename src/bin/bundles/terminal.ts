import type { Command } from "commander";
import { LocalHosts } from "../../client/local/hosts.ts";
import { FollowingHosts, Machines } from "../../client/machines.ts";
import { findPlaces } from "../../config/places.ts";
import type { Site } from "../../config/site.ts";
import { reportFailure } from "../../handover/exit-code.ts";
import { flagSpec } from "../../handover/flags.ts";
import { launch, type Views } from "../../handover/launch.ts";
import { subcommandSpecs } from "../../handover/subcommands/index.ts";
import type { SubcommandContext } from "../../handover/subcommands/subcommand.ts";
import { tableLines } from "../../protocol/outcome.ts";
import type { TerminalKind } from "../../protocol/views.ts";
import { visible } from "../../protocol/visible.ts";
import type { Bundles } from "../load.ts";
import type * as Host from "./host.ts";

/** A host that has not answered by then is still starting, so the view has time to spare. */
const LIVE_HOST_MS = 5;

export async function main(kind: TerminalKind, argv: string[], bundles: Bundles): Promise<number> {
  const views: Views = {
    async loadTerminal(conversation) {
      const [{ runTerminal }, { screens }] = await Promise.all([
        import("../../views/terminal/session.ts"),
        import("../screens.ts"),
      ]);
      const hosted = new AbortController();
      setTimeout(async () => {
        if (hosted.signal.aborted) return;
        const { rehearse } = await import("../../views/terminal/draw/rehearse.ts");
        const { lastReplies } = await import("../../client/conversations.ts");
        await rehearse(conversation ? lastReplies(findPlaces(process.env), conversation) : [], hosted.signal);
      }, LIVE_HOST_MS);
      return (start) => {
        hosted.abort();
        const cacheShown = (): void => bundles.cacheFor(start.link.view.kind);
        cacheShown();
        start.link.subscribe(({ type }) => type === "views/changed" && cacheShown());
        return runTerminal(start, screens);
      };
    },
    async runScript(start) {
      const { runScript } = await import("../../views/script/run.ts");
      const code = await runScript(start, (own) => bundles.load<typeof Host>("host").startHost(own, start.site));
      if (code === 0) bundles.cacheFor("script");
      return code;
    },
  };
  try {
    const { env } = process;
    const site: Site = { places: findPlaces(env), env, cwd: process.cwd(), programs: bundles.folder };
    const hosts = new LocalHosts(site, { source: "terminal" });
    const machines = new Machines(site);
    machines.manner = {
      prompts: true,
      mayInstall: async (question) => (await import("../../handover/far.ts")).askPlainly(question),
    };
    const context: SubcommandContext = {
      site,
      hostsOn: (machine) => new FollowingHosts(machines, hosts, machine),
      print: (rows) => console.log(tableLines(rows.map((row) => row.map(visible))).join("\n")),
      programs: () => programSpecs(context),
    };
    // `segue --on box ls` must not send "ls" to a model.
    const at = argv[0] === "--on" ? 2 : argv[0]?.startsWith("--on=") ? 1 : 0;
    const subcommand = kind === "cli" && subcommandSpecs(context).find((spec) => spec.name() === argv[at]);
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
  return [cli, flagSpec("tui"), (await import("../../server/flags.ts")).serverSpec()];
}
