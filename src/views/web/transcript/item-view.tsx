import { memo, type ReactNode } from "react";
import { visible } from "../../../protocol/visible.ts";
import { LongText } from "../text/long-text.tsx";
import { Markdown } from "../text/markdown.tsx";
import { Disclosure } from "./disclosure.tsx";
import type { Item } from "./items.ts";
import { Prompt, Reply } from "./messages.tsx";
import { PrintedOutput } from "./printed-output.tsx";
import { ToolCallRow } from "./tool-call-row.tsx";

interface Props {
  item: Item;
  active: boolean;
  closing: boolean;
}

export const ItemView = memo(function ItemView(props: Props): ReactNode {
  return <div className={`row row-${props.item.kind}`}>{contentOf(props)}</div>;
});

function contentOf({ item, active, closing }: Props): ReactNode {
  switch (item.kind) {
    case "user":
      return <Prompt row={item} />;
    case "assistant":
      return <Reply row={item} closing={closing} />;
    case "tool":
      return <ToolCallRow row={item} active={active} />;
    case "printed":
      return <PrintedOutput printed={item.printed} />;
    case "notice":
      return (
        <p className={`notice notice-${item.notice.level}`} role={item.notice.level === "error" ? "alert" : undefined}>
          {visible(item.notice.text)}
        </p>
      );
    case "reasoning": {
      const line = active ? item.text.slice(-400).trim().split("\n").at(-1) : firstLine(item.text);
      return (
        <Disclosure id={item.key} line={<Line name={active ? "Thinking" : "Thought"} text={line} />}>
          <div className="reasoning">
            <Markdown text={item.text} growing={active} />
          </div>
        </Disclosure>
      );
    }
    case "system": {
      const name = item.message.metadata?.segue?.compaction ? "Summary" : "System";
      return (
        <Disclosure id={item.key} line={<Line name={name} text={firstLine(item.text)} />}>
          <pre className="output">
            <LongText text={item.text} lines={60} />
          </pre>
        </Disclosure>
      );
    }
  }
}

function Line({ name, text }: { name: string; text?: string }): ReactNode {
  return (
    <>
      <span className="line-name">{name}</span> <span className="line-text">{text}</span>
    </>
  );
}

function firstLine(text: string): string | undefined {
  return text.slice(0, 400).trim().split("\n", 1)[0];
}
