import { fenced } from "../../protocol/fence.ts";
import { callText, type Row } from "../../protocol/transcript.ts";

export function exportMarkdown(title: string, rows: Row[]): string {
  let speaker = "";
  const blocks = rows.flatMap((row) => {
    const now = row.kind === "user" ? "You" : "Agent";
    const heading = now === speaker ? [] : [`## ${now}`];
    speaker = now;
    return [...heading, ...blocksOf(row)];
  });
  return `${[`# ${title}`, ...blocks].join("\n\n")}\n`;
}

function blocksOf(row: Row): string[] {
  switch (row.kind) {
    case "user":
      return [row.text, ...row.files.map((file) => `Attached: ${file}`)];
    case "assistant":
      return [row.text];
    case "reasoning":
      return [row.text.replace(/^/gm, "> ")];
    case "system":
      return [fenced("text", row.text)];
    case "notice":
      return [];
    case "tool": {
      const { call, result } = row;
      if (result?.diff) return [`**${row.tool}** ${row.summary}`, fenced("diff", result.diff.trimEnd())];
      return [`**${row.tool}**`, ...[call && callText(call), result?.text].flatMap((text) => (text ? [fenced("text", text.trimEnd())] : []))];
    }
  }
}
