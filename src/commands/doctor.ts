import { execFile } from "node:child_process";
import { accessSync, constants, statfsSync } from "node:fs";
import { promisify } from "node:util";
import { tryModel } from "../agent/aside.ts";
import { requireWorkspace } from "../agent/gate.ts";
import { build } from "../protocol/build.ts";
import { isConfined } from "../protocol/permissions.ts";
import { messageOf } from "../protocol/refusal.ts";
import { type Command, table } from "./command.ts";

export const doctor: Command = {
  name: "doctor",
  usage: "",
  summary: "Check the config, the model, the shell, the sandbox and the disk",
  async run({ conversation: { site, journal, config, models, workspace, state } }) {
    const { toolbox } = workspace;
    const { folder } = journal.store;
    const { env, places } = site;
    const checks: Record<string, () => string | Promise<string>> = {
      segue: () => `${build.version} on Node ${process.versions.node}, host PID ${process.pid}`,
      config() {
        const { untrusted } = config.onDisk().project;
        return untrusted.length > 0
          ? `${places.config}; the workspace has settings that wait for /trust`
          : places.config;
      },
      async model() {
        const model = models.get();
        if (model.id === "tour") return "the scripted tour; /setup connects a model";
        await tryModel(model, folder);
        return `${model.id} answers`;
      },
      workspace() {
        requireWorkspace(config.onDisk().settings);
        return state.settings.workspace;
      },
      shell: async () =>
        (await promisify(execFile)("bash", ["-c", 'echo "bash $BASH_VERSION"'], { env })).stdout.trim(),
      async sandbox() {
        const { trySandbox } = await import("../tools/sandbox/availability.ts");
        return `${await trySandbox(site, workspace.path)} runs a confined command`;
      },
      storage() {
        accessSync(folder, constants.W_OK);
        const { bavail, bsize } = statfsSync(folder);
        if (bavail === 0) throw new Error(`The disk that holds ${folder} is full.`);
        return `${folder}, ${((bavail * bsize) / 2 ** 30).toFixed(1)} GB free`;
      },
    };
    const rows = await Promise.all(
      Object.entries(checks).map(async ([name, check]) => {
        try {
          return [name, "ok", await check()];
        } catch (error) {
          // Segue works without a sandbox, unless the mode needs one.
          const isOptional = name === "sandbox" && !isConfined(state.permissions.mode);
          return [name, isOptional ? "none" : "FAILED", messageOf(error).split("\n")[0] ?? ""];
        }
      }),
    );
    await workspace.mcpReady;
    const servers = toolbox
      .mcpStatus()
      .map(({ name, tools, error }) => [`mcp ${name}`, error ? "FAILED" : "ok", error ?? `${tools} tools`]);
    return table([...rows, ...servers]);
  },
};
