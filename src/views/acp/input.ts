import { basename, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { shellQuote } from "../../protocol/command-lines.ts";
import { fenced } from "../../protocol/fence.ts";
import { isCommand, shellCommandOf } from "../../protocol/outcome.ts";
import { Refusal } from "../../protocol/refusal.ts";

export interface Input {
  text: string;
  uploads: { name: string; base64: string }[];
}

/**
 * The editor's prompt as if it had been typed. A link to a file becomes `@path`, which the host reads. Embedded text,
 * which may be a selection or not saved yet, follows the words in a fence, as the text of a named file does.
 */
export function inputOf(blocks: ContentBlock[], workspace: string): Input {
  const uploads: Input["uploads"] = [];
  const fences: string[] = [];
  let text = "";
  const add = (more: string, gap = " "): void => {
    text += /\S/.test(text.slice(-1)) && /^[^\s.,;:!?)]/.test(more) ? gap + more : more;
  };
  for (const [at, block] of blocks.entries()) {
    if (block.type === "text") add(block.text, blocks[at - 1]?.type === "text" ? "\n" : " ");
    else if (block.type === "audio") throw new Refusal("invalid", "Segue takes no audio. Send text, images or files.");
    else if (block.type === "image") {
      const extension = /^image\/(\w+)/.exec(block.mimeType)?.[1] ?? "png";
      uploads.push({ name: `image.${extension}`, base64: block.data });
    } else {
      const resource = block.type === "resource" ? block.resource : block;
      const { path, part } = fileOf(resource.uri);
      const name = path === null ? resource.uri : shortened(path, workspace);
      const isShell = shellCommandOf(text) !== null;
      if ("blob" in resource) uploads.push({ name: basename(name), base64: resource.blob });
      // In a command, embedded text would be read as arguments, or run.
      else if ("text" in resource && !isShell && !isCommand(text)) {
        const label = (name + part).replace(/[`\r\n]/g, " ");
        add(/\s/.test(label) ? `\`${label}\`` : label);
        fences.push(fenced(label, resource.text, 4));
      } else if (isShell) add(shellQuote(path ?? name));
      else if (path !== null) add(`@${mention(name, path)}${part && ` (${part.slice(1)})`}`);
      else if ("text" in resource)
        throw new Refusal("invalid", `A command cannot take ${name}. Send it with a prompt.`);
      else add(name);
    }
  }
  return { text: [text, ...fences].join("\n\n"), uploads };
}

/** `part` names some of the file's lines, as in `#L10:20`. */
function fileOf(uri: string): { path: string | null; part: string } {
  try {
    return { path: fileURLToPath(uri), part: new URL(uri).hash };
  } catch {
    return { path: null, part: "" };
  }
}

/** A name that begins with a mark such as `!` or `~` would mean something else. */
function shortened(path: string, workspace: string): string {
  const inside = relative(workspace, path);
  return /^\.?[\p{L}\d_]/u.test(inside) ? inside : path;
}

function mention(name: string, path: string): string {
  if (/^[\w./-]+$/.test(name)) return name;
  return /["\n]/.test(name) ? pathToFileURL(path).href : `"${name}"`;
}
