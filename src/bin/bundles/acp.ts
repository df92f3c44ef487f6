import { Readable, Writable } from "node:stream";
import { MessageTooLargeError, ndJsonStream } from "@agentclientprotocol/sdk";
import { findPlaces } from "../../config/places.ts";
import { limits } from "../../protocol/limits.ts";
import { messageOf } from "../../protocol/refusal.ts";
import { visible } from "../../protocol/visible.ts";
import { serveEditor } from "../../views/acp/agent.ts";

const USAGE = `Usage: segue-acp [--help] [--version]

Shows Segue's conversations in an editor, by the Agent Client Protocol on standard input and output.
The editor starts this program. docs/editor.md has the settings for Zed, JetBrains and Neovim.
`;

export async function main(argv: string[], programs: string): Promise<number> {
  const { env, stdin, stdout, stderr } = process;
  if (argv.includes("--help") || argv.includes("-h")) {
    stdout.write(USAGE);
    return 0;
  }
  if (argv.length > 0) {
    stderr.write(`segue-acp does not take ${visible(argv.join(" "))}.\n${USAGE}`);
    return 2;
  }
  if (stdin.isTTY) stderr.write(USAGE);
  // An editor that has gone has closed this too.
  stderr.on("error", () => {});
  try {
    const input = Readable.toWeb(stdin) as ReadableStream<Uint8Array>;
    const stream = ndJsonStream(Writable.toWeb(stdout), input, { maxMessageBytes: limits.frame });
    const cause = await serveEditor({ places: findPlaces(env), env, programs }, stream);
    if (!(cause instanceof MessageTooLargeError)) return 0;
    stderr.write(`A line from the editor is over the limit of ${limits.frame / 2 ** 20} MB. Send less at once.\n`);
  } catch (error) {
    stderr.write(`${visible(messageOf(error))}\n`);
  }
  return 1;
}
