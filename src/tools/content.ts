import { fenced } from "../protocol/fence.ts";
import type { ToolResult } from "./tool.ts";

/** A string is for the model and the user both. Of a block, the user is shown the text without its fence. */
export type Part = string | { forModel: string } | { info: string; text: string; ticks?: number; heading?: string };

/** A result's text for the model, and which stretches of that text the views show. */
export function contentOf(parts: Part[], separator = "\n\n"): Pick<ToolResult, "content" | "shown"> {
  let content = "";
  const shown: [number, number][] = [];
  for (const part of parts) {
    if (content !== "") content += separator;
    if (typeof part === "string") {
      shown.push([content.length, content.length + part.length]);
      content += part;
    } else if ("forModel" in part) {
      content += part.forModel;
    } else {
      const block = fenced(part.info, part.text, part.ticks);
      if (part.heading) content += `${part.heading}\n`;
      const start = content.length + block.indexOf(part.info || "\n") + part.info.length + 1;
      shown.push([start, start + part.text.length]);
      content += block;
    }
  }
  return { content, shown };
}

export function stdoutBlock(output: string): Part {
  return output === "" ? "No output" : { info: "stdout", text: output.replace(/\n$/, "") };
}
