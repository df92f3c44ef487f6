import type { ReactNode } from "react";
import { type Output, outputText } from "../../../protocol/outcome.ts";
import type { Printed } from "../chat/dialogue.ts";
import { ChangeList } from "../panels/changes.tsx";
import { ContextPicture } from "../panels/context-picture.tsx";
import { CopyButton } from "../parts/copy-button.tsx";
import { LongText } from "../text/long-text.tsx";

export function PrintedOutput({ printed }: { printed: Printed }): ReactNode {
  return (
    <div className="printed">
      <code className="printed-command">{printed.command}</code>
      {printed.output.map(drawOutput)}
    </div>
  );
}

function drawOutput(output: Output, key: number): ReactNode {
  switch (output.kind) {
    case "text":
      return <p key={key}>{output.text}</p>;
    case "copy":
      return (
        <div key={key} className="to-copy">
          <code>{output.text}</code>
          <CopyButton text={output.text} label="Copy command" />
        </div>
      );
    case "table":
      return (
        <table key={key}>
          <tbody>{output.rows.map(drawRow)}</tbody>
        </table>
      );
    case "changes":
      return <ChangeList key={key} changes={output.changes} />;
    case "context":
      return <ContextPicture key={key} context={output.context} />;
    case "messages":
      return (
        <pre key={key} className="output">
          <LongText text={outputText(output)} lines={200} />
        </pre>
      );
  }
}

function drawRow(cells: string[], key: number): ReactNode {
  return <tr key={key}>{cells.map(drawCell)}</tr>;
}

function drawCell(text: string, key: number): ReactNode {
  return <td key={key}>{text}</td>;
}
