import { marked } from "marked";
import { fenced } from "../../protocol/fence.ts";
import { callText, type Row } from "../../protocol/transcript.ts";
import { withinBudget } from "./parse-budget.ts";

export function exportMarkdown(title: string, rows: Row[]): string {
  const fits = withinBudget(isContained);
  const contained = (text: string): string => (fits(text) ? text : fenced("text", text));
  let speaker = "";
  const blocks = rows.flatMap((row) => {
    const now = row.kind === "user" ? "You" : "Agent";
    const heading = now === speaker ? [] : [`## ${now}`];
    speaker = now;
    return [...heading, ...blocksOf(row, contained)];
  });
  return `${[`# ${escaped(title)}`, ...blocks].join("\n\n")}\n`;
}

function blocksOf(row: Row, contained: (text: string) => string): string[] {
  switch (row.kind) {
    case "user":
      return [contained(row.text), ...row.files.map((file) => `Attached: ${escaped(file)}`)];
    case "assistant":
      return [contained(row.text)];
    case "reasoning":
      return [contained(row.text).replace(/^/gm, "> ")];
    case "system":
      return [fenced("text", row.text)];
    case "notice":
      return [];
    case "tool": {
      const { call, result } = row;
      if (result?.diff)
        return [`**${escaped(row.tool)}** ${escaped(row.summary)}`, fenced("diff", result.diff.trimEnd())];
      return [
        `**${escaped(row.tool)}**`,
        ...[call && callText(call), result?.text].flatMap((text) => (text ? [fenced("text", text.trimEnd())] : [])),
      ];
    }
  }
}

/** Whether a text can go in as Markdown: it holds no HTML and no image, and leaves no block open over what follows. */
function isContained(text: string): boolean {
  const tokens = marked.lexer(`${text}\n\n# next`);
  let plain = tokens.at(-1)?.type === "heading";
  marked.walkTokens(tokens, ({ type }) => {
    if (type === "html" || type === "image") plain = false;
  });
  return plain;
}

function escaped(text: string): string {
  return text.replace(/\s+/g, " ").replace(/[\\`*_[\]<>&]/g, "\\$&");
}
