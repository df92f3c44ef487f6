import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readBounded } from "../../../config/read.ts";
import type { Site } from "../../../config/site.ts";
import { Refusal } from "../../../protocol/refusal.ts";

export const chosenEditor = (env: Site["env"]): string | undefined => env.VISUAL || env.EDITOR;

/** Runs the user's editor on a text. The terminal must have been released. */
export async function editExternally(text: string, env: Site["env"]): Promise<string> {
  const editor = chosenEditor(env) ?? "vi";
  const folder = mkdtempSync(join(tmpdir(), "segue-edit-"));
  const file = join(folder, "message.md");
  try {
    writeFileSync(file, text);
    const redirect = process.stdin.isTTY && process.stdout.isTTY ? "" : " </dev/tty >/dev/tty";
    // The variable may hold arguments, as in `code --wait`.
    const child = spawn("/bin/sh", ["-c", `${editor} "$1"${redirect}`, "sh", file], { stdio: "inherit", env });
    const [code] = await once(child, "exit");
    if (code !== 0) {
      const cause = code === 127 ? "was not found. Set EDITOR to one that you have" : "ended with an error";
      throw new Refusal("unavailable", `The editor (${editor}) ${cause}. The text is unchanged.`);
    }
    const edited = new TextDecoder().decode(readBounded(file)).replaceAll("\r\n", "\n");
    // Editors end a file with a line feed.
    return text.endsWith("\n") ? edited : edited.replace(/\n$/, "");
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
