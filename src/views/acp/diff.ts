import type { ToolCallContent, ToolCallLocation } from "@agentclientprotocol/sdk";
import { diffLines } from "../../protocol/diff-lines.ts";
import { asMarkdown } from "./thread.ts";

const NO_NEWLINE = "No newline at end of file";

/** A unified diff as the protocol has it: the old and the new text of each changed stretch, with its context. */
export function diffContent(diff: string, path: string): { content: ToolCallContent[]; locations: ToolCallLocation[] } {
  let hunk = { oldText: "", newText: "" };
  const hunks = [hunk];
  const notes: ToolCallContent[] = [];
  let sides: (keyof typeof hunk)[] = [];
  let firstChanged: number | undefined;
  for (const line of diffLines(diff)) {
    if (line.kind === "gap") {
      hunk = { oldText: "", newText: "" };
      hunks.push(hunk);
    } else if (line.kind !== "note") {
      sides = line.kind === "context" ? ["oldText", "newText"] : [line.kind === "added" ? "newText" : "oldText"];
      for (const side of sides) hunk[side] += `${line.text}\n`;
      if (line.kind !== "context") firstChanged ??= line.number;
    } else if (line.text === NO_NEWLINE) for (const side of sides) hunk[side] = hunk[side].slice(0, -1);
    else notes.push(textContent(asMarkdown(line.text)));
  }
  const isNew = diff.startsWith("--- /dev/null\n");
  const diffs = hunks.map(
    ({ oldText, newText }): ToolCallContent => ({ type: "diff", path, oldText: isNew ? null : oldText, newText }),
  );
  return { content: [...diffs, ...notes], locations: [{ path, line: firstChanged }] };
}

export function textContent(text: string): ToolCallContent {
  return { type: "content", content: { type: "text", text } };
}
