import { startModelServer } from "./model-server.ts";
import { createSandbox } from "./sandbox.ts";

/** A sandbox whose programs talk to a scripted model that makes native calls. */
export async function createWorld(env = {}) {
  const model = await startModelServer();
  const sandbox = await createSandbox({ ...model.env, TOOL_FORMAT: "tool", ...env });
  return { model, sandbox };
}

export const shellCall = (command) => ({ calls: [{ name: "shell", input: { command } }] });

/** A command that goes on until the test writes `file` into the workspace. */
export const untilFile = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

/** The visible messages of a log, each as `role: content`. */
export const said = (log) => log.filter(({ hide }) => !hide).map(({ role, content }) => `${role}: ${content}`);

export const promptsIn = (log) => log.filter(({ role }) => role === "user").map(({ content }) => content);
