import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { loadProjectConfig } from "../../src/config/project.ts";
import { trustProject } from "../../src/config/trust.ts";
import { createWorld } from "../support/world.ts";

export const call = (name, input) => ({ calls: [{ name, input }] });

/** An entry with an `event` is one of gptme's scripts. */
export const configOf = (hooks) =>
  stringify({
    plugin: { segue: { hooks: hooks.filter(({ event }) => !event) } },
    hooks: { scripts: hooks.filter(({ event }) => event) },
  });

/** A world with these hooks, the project's being trusted unless `trusted` is false. */
export async function createHooked({ user = [], project = [], trusted = true }) {
  const { model, sandbox } = await createWorld();
  const path = (name) => join(sandbox.workspace, name);
  const trust = () => trustProject(sandbox.places, loadProjectConfig(sandbox.places, sandbox.workspace));
  sandbox.write(join(sandbox.places.config, "config.toml"), configOf(user));
  sandbox.write("gptme.toml", configOf(project));
  if (trusted) trust();
  return {
    ...{ model, sandbox, trust },
    read: (name) => (existsSync(path(name)) ? readFileSync(path(name), "utf8") : null),
    results: () => sandbox.log("c").flatMap(({ content, metadata }) => (metadata?.segue?.result ? [content] : [])),
    /** A `-n` run whose model gives these replies. */
    run(replies, ...args) {
      model.reply(...replies);
      return sandbox.run("segue", ["-n", "--name", "c", ...args, "go"]);
    },
  };
}
