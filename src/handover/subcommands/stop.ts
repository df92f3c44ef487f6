import { stopStartedServer } from "../../client/server-record.ts";
import { Refusal } from "../../protocol/refusal.ts";
import { onFlag } from "../flags.ts";
import type { Subcommand } from "./subcommand.ts";

export const stop: Subcommand = (command, { site: { places }, hostsOn, print }) =>
  command
    .description("stop a live conversation; its log stays")
    .argument("[name]")
    .option("--all", "stop all, and a server that Segue started")
    .addOption(onFlag())
    .action(async (name: string | undefined, { all, on }: { all?: boolean; on?: string }) => {
      const hosts = hostsOn(on);
      if ((name === undefined) === !all) command.error("error: give a name, or --all");
      const stopOne = async (id: string): Promise<boolean> => {
        const stopped = await hosts.stop(id, "stop");
        if (stopped) print([[`Stopped ${id}.`]]);
        return stopped;
      };
      if (name !== undefined) {
        if (await stopOne(name)) return;
        const there = !on && (await import("../../client/left-behind.ts")).movedTo(places, name);
        if (there) throw new Refusal("missing", `${name} has moved to ${there}. Add --on ${there} to stop it there.`);
        const hint = `"segue ps${on ? ` --on ${on}` : ""}" lists those that are. To send these words as a prompt, write: segue -- stop …`;
        throw new Refusal("missing", `No conversation named ${name} is live. ${hint}`);
      }
      // A frozen host must not keep the others running.
      const live = await hosts.list({ patienceMs: 0 });
      const results = await Promise.allSettled(live.map(({ conversation }) => stopOne(conversation)));
      if (!on && (await stopStartedServer(places))) print([["Stopped the server."]]);
      for (const result of results) if (result.status === "rejected") throw result.reason;
    });
