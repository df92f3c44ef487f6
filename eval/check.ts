import type { Site } from "../src/config/site.ts";
import type { ApprovalMode } from "../src/protocol/permissions.ts";
import { Refusal } from "../src/protocol/refusal.ts";
import { Toolbox } from "../src/tools/toolbox.ts";

const LONGEST_MS = 30_000;
const MOST_OUTPUT = 10_000;

/** A check runs code that the model wrote, so it is confined as the model's own commands are. It has no network. */
export async function runCheck(
  command: string,
  { site, mode, workspace, folder }: { site: Site; mode: ApprovalMode; workspace: string; folder: string },
  signal: AbortSignal,
): Promise<{ passed: boolean; output: string }> {
  let output = "";
  const add = (text: Buffer | string): void => {
    if (output.length < MOST_OUTPUT) output += text;
  };
  const toolbox = new Toolbox({
    ...{ site, workspace, folder },
    limits: {
      mode: () => mode,
      rules: () => [],
      grants: () => [],
      allowHosts: () => [],
      configured: () => ({ keyNames: [], scripts: [] }),
      skills: () => [],
      admit: () => Promise.reject(new Refusal("denied", "A check has no network.")),
    },
    todos: () => [],
    onJobs() {},
    onJobExit() {},
    warn: add,
  });
  try {
    const { code } = await toolbox.runQuietly(command, AbortSignal.any([signal, AbortSignal.timeout(LONGEST_MS)]), add);
    return { passed: code === 0, output };
  } finally {
    await toolbox.close();
  }
}
